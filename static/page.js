// What every page needs: the reader's time zone, the team in the address, focus on an error summary, and one submission for a double click.
document.cookie = `zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;
document.documentElement.classList.add("scripted");
document.querySelector("[data-focus]")?.focus();

// The address names the page's team, so that a reload stays in it and a script's request carries it as the referrer.
if (document.body.dataset.team) {
  const address = new URL(location.href);
  const named = address.searchParams.get("in_team");
  address.searchParams.set("in_team", document.body.dataset.team);
  if (named !== document.body.dataset.team) history.replaceState(null, "", address);
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") return;
  if (Date.now() - (form.dataset.sentAt ?? 0) < 1500) event.preventDefault();
  else form.dataset.sentAt = Date.now();
});

document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  await navigator.clipboard.writeText(button.dataset.copy);
  button.textContent = "Copied";
});

// A search or poll that is refused would leave the page as it was, so show the refusal in full.
document.addEventListener("htmx:responseError", ({ detail }) => {
  if (detail.requestConfig.verb === "get" && detail.xhr.status === 403) location.reload();
});
