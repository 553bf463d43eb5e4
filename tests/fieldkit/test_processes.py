import pytest

from fieldkit.processes import why_unrunnable


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "cd elsewhere && ./switch.sh",
        "if true; then ./switch.sh; fi",
        "(./switch.sh)",
        "sh -c ./switch.sh",
        "$HOME/switch.sh",
        "~/switch.sh",
        "PATH=bin switch",
        "KEY=$(cat keys/one two) true",
        "KEY=one; true",
        "# a comment\ntrue",
        "cat <<END\nit's\nEND",
    ],
)
def test_what_only_the_shell_can_judge_is_left_to_it(tmp_path, command):
    assert why_unrunnable(command, tmp_path) is None
