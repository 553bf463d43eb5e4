# A made-up service. A file names the model that it serves, and a switch takes a second to land.
state="${TMPDIR:-/tmp}/readygate-example-serving-$(id -u)-$(pwd | cksum | cut -d ' ' -f 1)"
case "$1" in
  switch) (sleep 1; echo "$2" > "$state") & ;;
  serves) [ "$(cat "$state" 2>/dev/null || echo example-large)" = "$2" ] ;;
  *) exit 2 ;;
esac
