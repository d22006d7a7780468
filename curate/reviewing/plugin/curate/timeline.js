// Reviewing one seat's segments. One is selected at a time; nothing is saved until a key vouches for it.

const h = window.React.createElement;
const NOTHING_SHOWN = "(nothing)";
const NEW_SECONDS = 5;

const clock = (seconds) => `${Math.floor(seconds / 60)}:${(seconds % 60).toFixed(1).padStart(4, "0")}`;

function segmentsOf(sample) {
  const read = (field, guessed) =>
    (sample?.[field]?.detections ?? []).map(({ label, start_seconds, end_seconds, prelabelled }) => ({
      label: label === NOTHING_SHOWN ? "" : label,
      start_seconds,
      end_seconds,
      prelabelled: guessed || prelabelled,
      guessed,
    }));
  return [...read("accepted", false), ...read("guessed", true)].sort((a, b) => a.start_seconds - b.start_seconds);
}

const same = (a, b) => ["label", "start_seconds", "end_seconds", "guessed"].every((key) => a?.[key] === b?.[key]);

export function timelineTask(player) {
  /** `original` is the segment as it is stored, if it is; `edited` has the ends that the keys gave it. */
  let selected = null;
  let shown = null;
  let drawnAt = null;

  const rate = () => player.sample().metadata.frame_rate;
  const now = () => (player.video().looker.frameNumber - 1) / rate();
  const seek = (seconds) => player.video().controls.seek((Math.round(seconds * rate()) + 0.5) / rate());

  function select(segment, seconds = segment?.start_seconds) {
    selected = segment ? { original: segment, edited: segment } : null;
    if (segment) seek(seconds);
    player.redraw();
  }

  /** The first guess from this time on, else the first of all. */
  function nextGuess(from) {
    const guesses = segmentsOf(player.sample()).filter(({ guessed }) => guessed);
    return guesses.find(({ end_seconds }) => end_seconds > from) ?? guesses[0];
  }

  async function vouch(segments, replaces) {
    const sample = player.sample();
    const action = { type: "vouch", sample: sample._id, stamp: sample.stamp, segments, replaces };
    const { done } = await player.connection.act(action);
    if (!done || player.sample()?._id !== sample._id) return;
    shown = player.sample();
    const next = nextGuess(segments.at(-1).end_seconds);
    if (next) select(next);
    else if (sample.status !== "accepted") await player.openNext();
    else select(segmentsOf(shown).find(({ start_seconds }) => start_seconds >= segments[0].start_seconds - 0.01));
  }

  function accept(label = selected.edited.label) {
    if (label === null) return player.say("Press the digit of the new segment's class.");
    const { original, edited } = selected;
    return vouch([{ ...edited, label }], original?.guessed ? null : original);
  }

  function moveEnd(end) {
    const edited = { ...selected.edited, [end]: now() };
    if (edited.end_seconds <= edited.start_seconds) return player.say("A segment must end after it starts.");
    selected = { ...selected, edited };
    player.redraw();
  }

  function step(by) {
    const segments = segmentsOf(player.sample());
    const at = segments.findIndex((segment) => same(segment, selected?.original));
    select(segments[Math.max(0, Math.min(at + by, segments.length - 1))]);
  }

  function begin() {
    const end_seconds = Math.min(now() + NEW_SECONDS, player.sample().metadata.duration);
    selected = { original: null, edited: { label: null, start_seconds: now(), end_seconds } };
    player.redraw();
  }

  function acceptSeat() {
    const guesses = segmentsOf(player.sample()).filter(({ guessed }) => guessed);
    if (selected && selected.edited !== selected.original) return player.say("Press Enter for the moved one first.");
    return guesses.length ? vouch(guesses, null) : player.say("No guess is left at this seat.");
  }

  /** While a key is being saved, what the next one would act on is not on screen yet. */
  const onSeat = (run) => () => {
    if (!player.app().open) player.say("Open a seat first.");
    else if (player.sample() && shown === player.sample() && !player.connection.actions) run();
  };
  const onSegment = (run) => onSeat(() => (selected ? run() : player.say("Select a segment, or press N for a new one.")));

  function block(segment, className, key) {
    const { duration } = player.sample().metadata;
    const style = {
      left: `${(100 * segment.start_seconds) / duration}%`,
      width: `${(100 * (segment.end_seconds - segment.start_seconds)) / duration}%`,
      "--colour": player.classes().find(({ name }) => name === segment.label)?.colour ?? "#888",
    };
    return h("div", { key, className, style }, className === "selected" ? null : segment.label || NOTHING_SHOWN);
  }

  function click(event) {
    const { left, width } = event.currentTarget.getBoundingClientRect();
    const seconds = ((event.clientX - left) / width) * player.sample().metadata.duration;
    const segments = segmentsOf(player.sample());
    const under = segments.find((segment) => segment.start_seconds <= seconds && seconds < segment.end_seconds);
    // With Shift, or while its ends are being moved, the selected segment stays selected.
    if (!under || event.shiftKey || (selected && selected.edited !== selected.original)) seek(seconds);
    else select(under, seconds);
  }

  return {
    name: "segments",
    keys: [
      { keys: ["Enter"], name: "Enter", does: "accept", run: onSegment(() => accept()) },
      { keys: ["Delete", "Backspace"], name: "Del", does: "nothing", run: onSegment(() => accept("")) },
      { keys: ["i"], name: "I", does: "start here", run: onSegment(() => moveEnd("start_seconds")) },
      { keys: ["o"], name: "O", does: "end here", run: onSegment(() => moveEnd("end_seconds")) },
      { keys: ["j"], name: "J", does: "back", run: onSeat(() => step(-1)) },
      { keys: ["k"], name: "K", does: "on", run: onSeat(() => step(1)) },
      { keys: ["n"], name: "N", does: "new", run: onSeat(begin) },
      { keys: ["a"], name: "A", does: "accept seat", run: onSeat(acceptSeat) },
    ],
    commands: {
      setClass(position) {
        const label = player.classes()[position]?.name;
        if (label !== undefined) onSegment(() => accept(label))();
      },
    },
    tick() {
      const sample = player.sample();
      if (!sample || player.connection.actions) return;
      if (shown !== sample) {
        const segments = segmentsOf(sample);
        const isNew = shown?._id !== sample._id;
        shown = sample;
        if (isNew || !segments.some((segment) => same(segment, selected?.original))) select(nextGuess(0) ?? segments[0]);
      }
      if (drawnAt !== now()) player.redraw();
    },
    describe() {
      const sample = player.sample();
      if (!sample) return "Open a seat to review its segments.";
      const where = `${sample.video}, seat ${sample.seat}`;
      if (!selected || shown !== sample) return `${where}.`;
      const { original, edited } = selected;
      const state = edited !== original ? "not saved yet" : edited.guessed ? "a guess" : "accepted";
      const span = `${clock(edited.start_seconds)} to ${clock(edited.end_seconds)}`;
      return `${where}: ${edited.label ?? "new"} from ${span}, ${state}.`;
    },
    draw() {
      const sample = player.sample();
      if (!sample) return h("div", { id: "curate-timeline" });
      drawnAt = now();
      return h(
        "div",
        { id: "curate-timeline", onClick: click },
        segmentsOf(sample).map((segment, key) => block(segment, segment.guessed ? "guessed" : "accepted", key)),
        selected && shown === sample && block(selected.edited, "selected"),
        h("div", { className: "playhead", style: { left: `${(100 * drawnAt) / sample.metadata.duration}%` } }),
      );
    },
  };
}
