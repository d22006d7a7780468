// The review of segments and clips: ties the App's state, the server and the bar to one of the two.

import { Bar } from "./bar.js";
import { clipTask } from "./clips.js";
import { Connection } from "./connection.js";
import { findVideo } from "./internals.js";
import { listenForKeys } from "./keys.js";
import { timelineTask } from "./timeline.js";

const { React, ReactDOM, recoil, __fos__: fos } = window;
const POLL_MS = 1000;
const TICK_MS = 150;

/** What the App shows and can do at this moment. Renewed on every render. */
let app = {};
let bar = { status: null, notes: [], trouble: null };
let redraw = () => {};
let gridIsStale = false;
/** The open sample as the server last sent it. The App's own copy may be an old one from its cache. */
let fresh = null;
let video = null;

function update(change) {
  bar = { ...bar, ...change };
  redraw();
}

const connection = new Connection({
  where: () => ({ open: app.open, fresh: app.open === fresh?._id }),
  trouble: (trouble) => trouble !== bar.trouble && update({ trouble }),
  show(answer) {
    if (answer.refused) return player.say(answer.refused);
    gridIsStale ||= answer.stale.length > 0;
    for (const sample of answer.samples) {
      if (sample._id !== app.open) app.updateSamples([[sample._id, sample]]);
      else {
        if (sample.stamp !== app.sample?.stamp) app.refreshSample(sample);
        fresh = sample;
      }
    }
    if (gridIsStale && !app.open) {
      gridIsStale = false;
      app.refreshGrid();
    }
    update({ status: answer.status, ...(answer.notes.length && { notes: answer.notes }) });
    return true;
  },
});

/** What a task works with. */
const player = {
  connection,
  app: () => app,
  classes: () => bar.status?.classes ?? [],
  /** The open sample, once it and its video are on screen. */
  sample: () => (fresh?._id === app.open && video?.id === app.open ? fresh : null),
  video: () => video,
  say: (text) => update({ notes: [{ text, warning: true }] }),
  redraw: () => redraw(),
  async openNext() {
    const navigation = fos.modalNavigation.get();
    if (navigation && app.hasNext !== false) await app.expand(await navigation.next(1));
    else app.closeModal();
  },
};

const task = (location.pathname.endsWith("/clips") ? clipTask : timelineTask)(player);
const commands = {
  ...task.commands,
  undo: () => connection.act({ type: "undo" }),
  learn: () => connection.act({ type: "learn" }),
  dismissNotes: () => update({ notes: [] }),
};
const keys = [...task.keys, { keys: ["u", "Control+z"], name: "U", does: "undo", run: commands.undo }];

document.body.dataset.task = task.name;
listenForKeys(commands, keys);
setInterval(() => connection.poll(), POLL_MS);
setInterval(() => {
  if (!app.open) video = null;
  else if (video?.id !== app.open || !video.looker.lookerElement.element.isConnected) video = findVideo(app.open);
  if (video) task.tick();
}, TICK_MS);

export default function Player() {
  const read = (state) => recoil.useRecoilValueLoadable(state).valueMaybe();
  const modal = read(fos.modalSelector);
  app = {
    open: modal?.id ?? null,
    hasNext: modal?.hasNext,
    sample: read(fos.modalSample)?.sample,
    selectedSamples: read(fos.selectedSamples) ?? new Map(),
    setSelectedSamples: fos.useSetSelected(),
    expand: fos.useSetExpandedSample(),
    closeModal: fos.useClearModal(),
    refreshSample: fos.useRefreshSample(),
    updateSamples: fos.useUpdateSamples(),
    refreshGrid: fos.useRefresh(),
  };
  [, redraw] = React.useReducer((count) => count + 1, 0);
  React.useEffect(() => {
    fresh = null;
    connection.poll();
  }, [app.open]);
  const notes = bar.notes.length ? bar.notes : [{ text: task.describe() }];
  const shown = React.createElement(Bar, { ...bar, notes, keys, commands });
  return ReactDOM.createPortal(React.createElement(React.Fragment, null, task.draw?.(), shown), document.body);
}
