// One key an action. Heard before FiftyOne's own keys, and never while the user is typing.

/** Each is also a button in the bar. */
export const KEYS = [
  { keys: ["Enter"], name: "Enter", does: "accept", run: (commands) => commands.accept() },
  { keys: ["Delete", "Backspace"], name: "Del", does: "delete", run: (commands) => commands.relabel(null) },
  { keys: ["w"], name: "W", does: "draw", run: (commands) => commands.draw() },
  { keys: ["a", "Control+a"], name: "A", does: "select all", run: (commands) => commands.selectAll() },
  { keys: ["u", "Control+z"], name: "U", does: "undo", run: (commands) => commands.undo() },
];

export const FIX_KEYS = [
  { keys: ["y"], name: "Y", does: "apply", run: (commands) => commands.answerSuspect(true) },
  { keys: ["n"], name: "N", does: "dismiss", run: (commands) => commands.answerSuspect(false) },
];

/** The digit of each of the first ten classes. */
export const DIGITS = "1234567890";

const TYPING = "textarea, select, [contenteditable=true], input:not([type=checkbox], [type=radio], [type=range])";

function find(event, bindings) {
  const control = event.ctrlKey || event.metaKey;
  if (event.altKey || (control && event.shiftKey)) return null;
  // By position as well, for layouts whose top row needs Shift to give digits.
  const digit = /^(?:Digit)?(\d)$/.exec(event.code) ?? /^(\d)$/.exec(event.key);
  if (digit && !control) return (commands) => commands.setClass(DIGITS.indexOf(digit[1]));
  const key = (control ? "Control+" : "") + (event.key.length === 1 ? event.key.toLowerCase() : event.key);
  return bindings.find(({ keys }) => keys.includes(key))?.run;
}

export function listenForKeys(commands, bindings) {
  const onKey = (event) => {
    if (event.target.closest?.(`${TYPING}, [role=listbox], [role=menu], .MuiDialog-root`)) return;
    const run = find(event, bindings);
    if (!run) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    if (event.repeat) return; // A key held down would accept frames that nobody has seen.
    commands.dismissNotes();
    run(commands);
  };
  addEventListener("keydown", onKey, true);
}
