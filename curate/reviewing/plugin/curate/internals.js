// The parts of FiftyOne's editor that it does not expose to plugins. They are found by their
// shape, in the state of the mounted React components. The version of FiftyOne is pinned, and the
// browser tests hold it to all that this file and canvas.js assume.

function findInReact(isIt) {
  const root = document.getElementById("root");
  const container = root[Object.keys(root).find((key) => key.startsWith("__reactContainer"))];
  const fibers = [container.stateNode.current];
  while (fibers.length) {
    const fiber = fibers.pop();
    for (let hook = fiber.memoizedState; hook; hook = hook.next) {
      // A memo or a callback is kept as [value, dependencies].
      const found = Array.isArray(hook.memoizedState) && hook.memoizedState.slice(0, 2).flat().find(isIt);
      if (found) return found;
    }
    if (fiber.sibling) fibers.push(fiber.sibling);
    if (fiber.child) fibers.push(fiber.child);
  }
  return null;
}

/** Holds the boxes of the frame being edited. There is one, for good. */
export const findEngine = () => findInReact((value) => value?.registerStore);

/** Draws them. There is a new one for each frame. */
export const findScene = () => findInReact((value) => value?.setMultipleSelection && !value.isDestroyed);

/** The open video: its picture, and the controls that drive it. There are new ones for each sample. */
export function findVideo(id) {
  const looker = findInReact((value) => value?.lookerElement && (value.sample?.id ?? value.sample?._id) === id && value.state.loaded);
  const controls = looker && findInReact((value) => value?.stepForward && value.seek);
  return controls && { id, looker, controls };
}

/** The grid's tiles by sample id. There is a new cache whenever the grid is fetched. */
const findTiles = () => findInReact((value) => value?.shown instanceof Map && value.frozen);

/** The id of the frame or crop in the grid that is under the pointer. */
export function findPointedSample() {
  const shown = [...(findTiles()?.shown ?? [])];
  return shown.find(([, tile]) => tile.lookerElement?.element.matches(":hover"))?.[0];
}

/** Make a tile show the version that `newest` gives, if any, whatever is loaded into it later. */
function keepCurrent(tile, newest) {
  if (tile.isKeptCurrent || !tile.lookerElement) return;
  tile.isKeptCurrent = true;
  const { loadOverlays } = tile;
  tile.loadOverlays = (sample) => {
    loadOverlays.call(tile, sample);
    if (newest() && newest()._version !== sample._version) tile.loadSample(newest());
  };
  // The captions are redrawn only when the colours change, so let it seem that they always have.
  const captions = tile.lookerElement.children.find((child) => "colorSeed" in child);
  Object.defineProperty(captions, "colorSeed", { get: () => NaN, set() {} });
}

let versions = 0;

/** Redraw tiles where they are. FiftyOne's own way fetches the whole grid again. */
export function updateTiles(samples) {
  const tiles = samples.length && findTiles();
  if (!tiles) return;
  const follow = (id, tile) => keepCurrent(tile, () => tiles.newest.get(id));
  if (!tiles.newest) {
    // A tile that was scrolled far away is made again, from the old data.
    const { set } = tiles;
    tiles.newest = new Map();
    tiles.set = (id, tile) => {
      if (tiles.newest.has(id)) follow(id, tile);
      set(id, tile);
    };
  }
  for (const sample of samples) {
    const [id, tile] = [sample._id, tiles.get(sample._id)];
    tiles.newest.set(id, { ...sample, _version: ++versions });
    if (!tile) continue;
    follow(id, tile);
    tile.loadSample(tiles.newest.get(id));
  }
}

/** Fit every scene, from this one on, to crowded pictures. */
export function adjustScenes(scene) {
  // A proposed fix lies over its box, and must not take the box's clicks.
  const pointer = Object.getPrototypeOf(scene.interactionManager);
  const { findHandlerAtPoint } = pointer;
  pointer.findHandlerAtPoint = function (...where) {
    const handlers = this.handlers.filter(({ field }) => field !== "proposed");
    return findHandlerAtPoint.apply(Object.create(this, { handlers: { value: handlers } }), where);
  };

  // Small captions, and no dimming around a selected box: FiftyOne's own hide the back rows.
  const renderer = Object.getPrototypeOf(scene.config.renderer);
  const { drawText } = renderer;
  const caption = { font: "sans-serif", fontSize: 10, fontColor: "#000000", padding: 0.5 };
  renderer.drawText = function (text, position, options, container) {
    return drawText.call(this, text.replace(/ \(\d\.\d\d\)$/, ""), position, { ...options, ...caption }, container);
  };
  renderer.drawScrim = () => {};
  for (const overlay of scene.getAllOverlays()) overlay.markDirty();
}
