// Ties the App's state, the keys, the server and the bar together.

import { Bar } from "./bar.js";
import { BOXES, Canvas } from "./canvas.js";
import { Connection } from "./connection.js";
import { adjustScenes, findEngine, findPointedSample, findScene, updateTiles } from "./internals.js";
import { FIX_KEYS, KEYS, listenForKeys } from "./keys.js";

const { React, ReactDOM, recoil, __fos__: fos } = window;
const QUEUES = ["To review", "Suspects"];
const POLL_MS = 1000;
const NOTHING_SHOWN = { open: null, crops: null, selectedLabels: [], selectedSamples: new Map() };

/** What the App shows and can do at this moment. Renewed on every render. */
let app = NOTHING_SHOWN;
/** What the bar shows. */
let bar = { status: null, notes: [], trouble: null, sample: null };
let canvas = null;
let pointerDown = false;
/** What is to be fetched again once no frame is open. */
const stale = new Set();
/** The open sample, once it is known not to be an old copy from the App's cache. */
let fresh = null;

// Apart from FiftyOne's page, which vanishes when the server does.
const barRoot = ReactDOM.createRoot(document.body.appendChild(document.createElement("div")));

function update(change) {
  bar = { ...bar, ...change };
  barRoot.render(React.createElement(Bar, { ...bar, keys: KEYS, commands }));
}

const say = (text) => update({ notes: [{ text, warning: true }] });

const connection = new Connection({
  where: () => ({ open: app.open, crops: app.crops, fresh: app.open === fresh }),
  trouble: (trouble) => trouble !== bar.trouble && update({ trouble }),
  show(answer) {
    if (answer.refused) {
      fresh = null;
      return say(answer.refused);
    }
    update({ status: answer.status, ...(answer.notes.length && { notes: answer.notes }) });
    for (const part of answer.stale) stale.add(part);
    // Left for a later answer: these frames would wipe out an edit that is under way.
    if (connection.actions || pointerDown) return false;
    if (connection.run && connection.run !== answer.run) return location.reload();
    if (app === NOTHING_SHOWN) return false;
    for (const sample of answer.samples) {
      delete sample._sample_id; // With it, FiftyOne would drop the crop's frame from its cache.
      if (sample._id === app.open) fresh = app.open;
      canvas?.adopt(sample);
    }
    if (answer.samples.length) app.updateSamples(answer.samples.map((sample) => [sample._id, sample]));
    updateTiles(answer.samples);
    if (!app.open) {
      if (stale.has("classes")) app.refreshPage();
      else if (stale.has("grid") || (stale.has("queue") && QUEUES.includes(app.viewName))) app.refreshGrid();
      stale.clear();
    }
    return true;
  },
});

const editing = () => app.open && app.mode === "annotate" && canvas?.store;

/** The boxes that a key is meant for, outside the editor. A crop is its own sample. */
function selectedBoxes() {
  const labels = app.selectedLabels.filter(({ field }) => field === BOXES);
  if (labels.length) {
    return labels.map(({ sampleId, labelId }) => ({ sample: app.crops ? labelId : sampleId, box: labelId }));
  }
  if (!app.crops) return [];
  const selected = app.open ? [app.open] : [...app.selectedSamples.keys()];
  const crops = selected.length ? selected : [findPointedSample()].filter(Boolean);
  return crops.map((id) => ({ sample: id, box: id }));
}

function clearSelection() {
  if (app.selectedLabels.length) app.setSelectedLabels([]);
  if (app.selectedSamples.size) app.setSelectedSamples(new Map());
}

async function openNext() {
  const navigation = fos.modalNavigation.get();
  if (editing()) canvas.letGo();
  if (navigation && app.hasNext !== false) await app.expand(await navigation.next(1));
  else app.closeModal();
}

const commands = {
  /** Set the class at this position in the class list. */
  setClass(position) {
    const label = bar.status?.classes[position]?.name;
    if (label !== undefined) commands.relabel(label);
  },

  /** Give the selected boxes a class, or delete them for null. */
  relabel(label) {
    const inEditor = editing() && !app.crops;
    const boxes = inEditor ? canvas.targets() : selectedBoxes();
    if (!boxes.length) return say("Point at a box or a crop, or select some, first.");
    if (inEditor) return canvas.relabel(boxes, label);
    connection.act({ type: "relabel", boxes, label });
    clearSelection();
    if (app.crops && app.open) openNext();
  },

  async accept() {
    if (app.crops) return say("Frames are accepted, not crops: open the view “To review”.");
    const { open } = app;
    if (open && (app.sample?._id !== open || fresh !== open)) return; // Not on screen yet, so nobody has seen it.
    const samples = open ? [open] : [...app.selectedSamples.keys()];
    if (!samples.length) return say("Open a frame, or select some, to accept.");
    const { done } = await connection.act({ type: "accept", samples });
    if (!open) clearSelection();
    else if (done && app.open === open) await openNext();
  },

  /** Apply or dismiss the likeliest of the proposed fixes. */
  async answerSuspect(apply) {
    const { open } = app;
    const proposals = app.sample?.proposed?.detections ?? [];
    if (!proposals.length) return say("No fix is proposed here.");
    const proposal = proposals[0]._id;
    const { done } = await connection.act({ type: "fix", sample: open, proposal, apply });
    if (done && proposals.length === 1 && app.viewName === "Suspects") await openNext();
  },

  async selectAll() {
    if (editing()) return canvas.selectAll();
    if (app.open) {
      const boxes = app.sample?.boxes?.detections ?? [];
      return app.setSelectedLabels(boxes.map(({ _id }) => ({ labelId: _id, sampleId: app.open, field: BOXES })));
    }
    const { selection } = await connection.act({ type: "select", stages: app.view, filters: app.filters });
    if (selection) app.setSelectedSamples(new Map(selection.map((id) => [id, "default"])));
  },

  draw: () => (editing() && !app.crops ? canvas.startDrawing() : say("Open a frame, under Annotate, to draw.")),
  undo: () => connection.act({ type: "undo" }),
  learn: () => connection.act({ type: "learn" }),
  dismissNotes: () => update({ notes: [] }),
};

listenForKeys(commands, [...KEYS, ...FIX_KEYS]);
addEventListener("pointerdown", () => (pointerDown = true), true);
for (const end of ["pointerup", "pointercancel", "blur"]) {
  addEventListener(end, () => (pointerDown = false), true);
}
setInterval(() => connection.poll(), POLL_MS);

function attachCanvas() {
  const engine = !canvas && app.open && findEngine();
  if (engine) canvas = new Canvas(engine, (edits) => connection.act({ type: "edit", edits }));
  const scene = editing() && findScene();
  if (scene) {
    adjustScenes(scene);
    clearInterval(attaching);
  }
}
// The editor is mounted some time after the first frame is opened.
const attaching = setInterval(attachCanvas, 100);

/** Draws nothing: it is mounted in FiftyOne's page to read the App's state. */
export default function Review() {
  const read = (state) => recoil.useRecoilValueLoadable(state).valueMaybe();
  const modal = read(fos.modalSelector);
  app = {
    open: modal?.id ?? null,
    hasNext: modal?.hasNext,
    mode: fos.useModalMode(),
    crops: read(fos.generatedDatasetName) ?? null,
    view: read(fos.view),
    viewName: read(fos.viewName),
    filters: read(fos.filters),
    selectedLabels: read(fos.selectedLabels) ?? [],
    selectedSamples: read(fos.selectedSamples) ?? new Map(),
    setSelectedLabels: fos.useSetSelectedLabels(),
    setSelectedSamples: fos.useSetSelected(),
    expand: fos.useSetExpandedSample(),
    closeModal: fos.useClearModal(),
    updateSamples: fos.useUpdateSamples(),
    refreshPage: fos.useRefresh(),
    refreshGrid: recoil.useRecoilCallback(({ set }) => () => set(fos.refresher, (count) => count + 1), []),
  };
  const shown = read(fos.modalSample);
  app.sample = modal && shown?.sample;
  React.useEffect(() => update({ sample: app.sample }), [app.sample]);
  React.useEffect(() => () => (app = NOTHING_SHOWN), []);
  React.useEffect(() => {
    fresh = null;
    connection.poll();
  }, [app.open, app.crops]);
  React.useEffect(() => void (document.body.dataset.mode = app.mode), [app.mode]);
  return null;
}
