// The bridge to FiftyOne's annotation engine, which holds the boxes of the frame being edited.
//
// FiftyOne saves every 3 s, as a diff of the tab's whole list against the server's, so a stale tab
// undoes other people's work. That save is switched off here. Each change is reported at once, as
// one box before and after, and the server merges it.

import { findScene } from "./internals.js";

export const BOXES = "boxes";

const CLICK_PIXELS = 3;
const isDrawn = (box) => box.bounding_box?.[2] > 0 && box.bounding_box[3] > 0;
const essence = (box) => JSON.stringify(box && [box.label, box.bounding_box]);

export class Canvas {
  /** @param report (edits: {sample, before, after}[]) => void */
  constructor(engine, report) {
    Object.assign(this, { engine, report });
    this.known = new Map();
    engine.subscribeChanges((changes) => this.notice(changes.some(({ kind }) => kind !== "reset")));
    // A store can be registered with its data already in it, and then says nothing.
    const register = engine.registerStore.bind(engine);
    engine.registerStore = (store) => {
      const unregister = register(store);
      this.notice(false);
      return unregister;
    };
    this.notice(false);
    addEventListener("pointermove", (event) => (this.lastMove = event), true);
    addEventListener("pointerdown", (event) => this.press(event), true);
  }

  /** A click selects the box under it, and with Shift adds it. FiftyOne only lets go of the last one. */
  press(event) {
    const scene = this.store && event.button === 0 && event.target.matches("canvas") && findScene();
    if (!scene) return;
    document.activeElement?.blur(); // A field of the sidebar would go on taking the keys.
    const { interaction } = this.engine;
    const ref = this.boxAt(event);
    const adding = Boolean(ref) && event.shiftKey && !interaction.isActive(ref);
    scene.setMultipleSelection(adding);
    if (adding) {
      event.stopPropagation();
      interaction.toggleActive(ref, true);
    } else if (ref) {
      const release = ({ x, y }) => {
        if (Math.hypot(x - event.x, y - event.y) < CLICK_PIXELS) setTimeout(() => interaction.setActive([ref]));
      };
      addEventListener("pointerup", release, { once: true });
    }
  }

  get store() {
    return this.engine.stores.values().next().value;
  }

  notice(isEdit) {
    const { store, known } = this;
    if (!store) return;
    store.source.getJsonPatch = () => [];
    const now = new Map(store.listLabels(BOXES).filter(isDrawn).map((box) => [box._id, box]));
    this.known = now;
    if (!isEdit) return;
    const edits = [...new Set([...known.keys(), ...now.keys()])]
      .map((id) => ({ sample: store.sample, before: known.get(id), after: now.get(id) }))
      .filter(({ before, after }) => essence(before) !== essence(after));
    if (edits.length) this.report(edits);
  }

  /** Show the server's version of the open sample in place of the tab's own. */
  adopt(sample) {
    if (this.store?.sample !== sample._id) return;
    this.store.setData(sample);
    this.store.clear();
  }

  /** The selected boxes or, with none selected, the one under the pointer. */
  targets() {
    const selected = this.engine.interaction.getActive().filter(({ path }) => path === BOXES);
    if (selected.length) return selected;
    // The engine's own idea of it lags, and misses a pointer that has rested since the last frame.
    const pointed = this.lastMove?.target.matches("canvas") && this.boxAt(this.lastMove);
    return pointed ? [pointed] : [];
  }

  boxAt(event) {
    const pointer = findScene()?.interactionManager;
    const instanceId = pointer?.findHandlerAtPoint(pointer.getCanvasPoint(event))?.id;
    return this.known.has(instanceId) ? { sample: this.store.sample, path: BOXES, instanceId } : null;
  }

  /** Give boxes a class, or delete them for null, and let go of them. */
  relabel(refs, label) {
    const { engine } = this;
    engine.transaction(() => {
      for (const ref of refs) {
        if (label === null) engine.deleteLabel(ref);
        else engine.updateLabel(ref, { label });
      }
    });
    this.letGo();
  }

  /** Select nothing, and leave the drawing mode that FiftyOne enters with a selection. */
  letGo() {
    this.engine.interaction.setActive([]);
    findScene()?.eventBus.dispatch("lighter:detection-mode-quit", {});
  }

  async startDrawing() {
    this.letGo();
    await new Promise(requestAnimationFrame); // The button is hidden while a box is selected.
    document.querySelector('[data-cy="detection-mode"][data-cy-active="false"]')?.click();
  }

  selectAll() {
    const { sample } = this.store;
    const refs = [...this.known.keys()].map((instanceId) => ({ sample, path: BOXES, instanceId }));
    findScene()?.setMultipleSelection(true);
    this.engine.interaction.setActive(refs);
  }
}
