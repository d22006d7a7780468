// Entry point. FiftyOne loads a classic script; the rest of the plugin is ES modules, unbuilt.
(() => {
  const { React, __foo__: operators, __fop__: plugins } = window;
  const base = document.currentScript.src;

  // Editing is on from the first frame opened, and FiftyOne's adverts stay shut.
  const firstRun = { review_modalMode: '"annotate"', "fiftyone-enterprise-tooltip-seen": "true" };
  for (const [key, value] of Object.entries(firstRun)) {
    if (localStorage.getItem(key) === null) localStorage.setItem(key, value);
  }

  for (const name of ["bar.css", "player.css"]) {
    const style = { rel: "stylesheet", href: new URL(name, base) };
    document.head.append(Object.assign(document.createElement("link"), style));
  }

  const script = location.pathname.endsWith("/review") ? "review.js" : "player.js";
  const Review = React.lazy(() => import(new URL(script, base)));
  plugins.registerComponent({
    name: "CurateReview",
    type: plugins.PluginComponentType.Component,
    activator: () => true,
    component: () => React.createElement(React.Suspense, null, React.createElement(Review)),
  });

  // A placement in the header is the one way to keep a component mounted in every view.
  class Bar extends operators.Operator {
    get config() {
      return new operators.OperatorConfig({ name: "bar", label: "Review", unlisted: true });
    }
    async resolvePlacement() {
      const view = { name: "ComponentView", options: { component: "CurateReview" } };
      return { place: operators.types.Places.HEADER_ACTIONS, view };
    }
    async execute() {}
  }
  operators.registerOperator(Bar, "curate");
})();
