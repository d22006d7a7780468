// The bar under the App: classes and keys, progress, and what needs the user's attention.

import { DIGITS, FIX_KEYS } from "./keys.js";

const h = window.React.createElement;

function Key({ name, does, colour, onClick }) {
  return h(
    "button",
    // Without the focus, Enter stays the accept key after a click.
    { onClick, onMouseDown: (event) => event.preventDefault(), tabIndex: -1 },
    name && h("kbd", { style: colour && { background: colour, color: "#000" } }, name),
    does,
  );
}

const buttons = (keys, commands) =>
  keys.map(({ name, does, run }) => h(Key, { key: name, name, does, onClick: () => run(commands) }));

function Progress({ status, commands }) {
  const { accepted, frames, prelabels, prelabels_edited: edited, learning } = status;
  return h(
    "div",
    { className: "progress" },
    h("progress", { value: accepted, max: frames }),
    h("span", { id: "curate-progress" }, `${accepted} of ${frames} accepted`),
    prelabels > 0 && h("span", null, `${Math.round((100 * edited) / prelabels)}% of pre-labels edited`),
    h(
      "button",
      { className: "learn", disabled: learning !== null, onClick: commands.learn },
      learning ?? "Learn and pre-label the rest",
    ),
  );
}

/** One line, for the most pressing thing there is to say. */
function Attention({ trouble, notes, sample, commands }) {
  const line = (kind, text, ...rest) =>
    h("div", { id: "curate-note", className: kind, role: "status" }, h("span", { title: text }, text), ...rest);
  const [proposal, ...more] = sample?.proposed?.detections ?? [];
  const remarks = [...(sample?.conflicts ?? []), ...(sample?._error ? [sample._error] : (sample?.findings ?? []))];
  if (trouble) return line("warning", trouble);
  if (notes.some(({ warning }) => warning)) return line("warning", notes.map(({ text }) => text).join(" "));
  if (proposal) {
    const text = `Proposed, in white: ${proposal.reason}${more.length ? ` (and ${more.length} more)` : ""}`;
    return line("proposal", text, ...buttons(FIX_KEYS, commands));
  }
  if (remarks.length) return line("warning", remarks.join(" "));
  const where = sample?.frame && `${sample.frame}: ${sample.status}.`;
  return line("", [where, ...notes.map(({ text }) => text)].filter(Boolean).join(" "));
}

export function Bar(props) {
  const { status, keys, commands } = props;
  const classes = (status?.classes ?? []).map(({ name, colour }, position) =>
    h(Key, { key: name, name: DIGITS[position] ?? " ", does: name, colour, onClick: () => commands.setClass(position) }),
  );
  return h(
    "div",
    { id: "curate-bar" },
    h("div", { className: "classes" }, classes),
    h("div", { className: "keys" }, buttons(keys, commands)),
    h(Attention, props),
    status && h(Progress, props),
  );
}
