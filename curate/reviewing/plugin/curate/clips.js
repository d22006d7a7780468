// Labelling clips: a digit gives the level and opens the next one.

import { findPointedSample } from "./internals.js";

export function clipTask(player) {
  let started = null;

  /** The open clip, else the selected ones, else the one under the pointer. */
  async function rate(action) {
    const { open, selectedSamples, setSelectedSamples } = player.app();
    const sample = player.sample();
    if (open && (!sample || player.connection.actions)) return; // Nobody has seen it yet.
    const chosen = selectedSamples.size ? [...selectedSamples.keys()] : [findPointedSample()].filter(Boolean);
    const samples = open ? { [open]: sample.stamp } : Object.fromEntries(chosen.map((id) => [id, null]));
    if (!Object.keys(samples).length) return player.say("Open a clip, point at one, or select some, first.");
    const { done } = await player.connection.act({ type: "rate", samples, ...action });
    if (!open) setSelectedSamples(new Map());
    else if (done && action.level !== null && player.app().open === open) await player.openNext();
  }

  return {
    name: "clips",
    keys: [
      { keys: ["Enter"], name: "Enter", does: "accept the guess", run: () => rate({ accept: true }) },
      { keys: ["Delete", "Backspace"], name: "Del", does: "no level", run: () => rate({ level: null }) },
    ],
    commands: {
      setClass(position) {
        const level = player.classes()[position]?.name;
        if (level !== undefined) rate({ level });
      },
    },
    /** A clip plays as soon as it opens. */
    tick() {
      if (!player.sample() || started === player.video()) return;
      started = player.video();
      started.controls.play();
      player.redraw();
    },
    describe() {
      const sample = player.sample();
      if (!sample) return "Open a clip, and press its level's digit.";
      const { key, level, guess } = sample;
      if (level) return `${key}: ${level.label}.`;
      return `${key}: ${guess ? `guessed ${guess.label}, ${Math.round(100 * guess.confidence)}% sure` : "no level"}.`;
    },
  };
}
