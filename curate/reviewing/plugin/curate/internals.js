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
      const found = Array.isArray(hook.memoizedState) && hook.memoizedState.find(isIt);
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

/** Small captions, and no dimming around a selected box: FiftyOne's own hide the back rows. */
export function restyle(scene) {
  const renderer = Object.getPrototypeOf(scene.config.renderer);
  const { drawText } = renderer;
  const caption = { font: "sans-serif", fontSize: 10, fontColor: "#000000", padding: 0.5 };
  renderer.drawText = function (text, position, options, container) {
    return drawText.call(this, text.replace(/ \(\d\.\d\d\)$/, ""), position, { ...options, ...caption }, container);
  };
  renderer.drawScrim = () => {};
  for (const overlay of scene.getAllOverlays()) overlay.markDirty();
}
