// The map of the vocabulary, with a search that lights up a word and its neighbours.

import { address, amend, go, here } from "../address.js";
import { ask, whenReady } from "../api.js";
import { h, put } from "../dom.js";
import { hitTable, name, nounOf, numberColumn, title, toWords, unknown } from "../entries.js";
import { counted, duration, whole } from "../format.js";
import { ZOOM_STEP } from "../map/gestures.js";
import { loadBokeh } from "../map/library.js";
import { Plot } from "../map/plot.js";
import { resolveTyped, searchBox } from "../search-box.js";
import { fillRegion } from "../states.js";

const toMap = (q) => address("map", { q });

function legend(data, overview, plot) {
  const noun = nounOf(overview);
  // A cluster of documents is named by words, and any other by its own members.
  const members = noun === "document" ? [] : data.words;
  const labels = new Map(members.map((word, place) => [word, data.labels?.[place]]));
  const rows = data.typical.map((words, cluster) => {
    const swatch = h("i");
    swatch.style.background = `var(--c${cluster})`;
    const names = words.map((word) => title({ word, label: labels.get(word) })).join(", ");
    const onclick = () => plot.showCluster(cluster);
    return (
      words.length > 0 &&
      h(
        "li",
        {},
        h("button", { type: "button", title: names, onclick }, swatch, h("bdi", {}, names)),
      )
    );
  });
  const count = whole(data.words.length);
  const part =
    noun === "document" ? `A sample of ${count} documents` : `The ${count} most frequent ${noun}s`;
  const scope = data.words.length < overview.size ? part : `All ${counted(overview.size, noun)}`;
  return [
    h("p.note.padded", {}, `${scope}. Those that lie close are alike; long distances mean little.`),
    h("ul.legend", { "aria-label": "Clusters" }, rows),
  ];
}

function neighborhood([centre, ...neighbors], overview) {
  const isDocument = overview.kind === "documents";
  const href = isDocument ? address("search", { like: centre.word }) : toWords(centre.word);
  const absence = isDocument ? "Not in the map's sample" : "Too rare for the map";
  return [
    h(
      "header",
      {},
      h("h2", { tabindex: -1 }, h("a", { href }, name(centre))),
      h("a.icon", { href: toMap(), "aria-label": "Clear the selection" }, "×"),
    ),
    !centre.on_map &&
      h("p.note.padded", {}, `${absence}, so it is shown beside its nearest there.`),
    hitTable(neighbors, "Nearest", [numberColumn("Cosine")], toMap),
  ];
}

export function map({ kind, labelled }) {
  const prompt = labelled && kind !== "documents" ? "Find by title or id" : "Find on the map";
  const box = searchBox(prompt, (q) => go("map", { q }));
  const details = h("div.details");
  const status = h("div.map-status");
  const tip = h("div.tip", { hidden: true });
  const surface = h("div.surface", {
    tabindex: 0,
    role: "application",
    "aria-label": "Map. Arrow keys pan, plus and minus zoom, and 0 shows everything.",
  });
  let plot = null;
  let data = null;

  function hover(entry, pixel) {
    tip.hidden = !entry;
    surface.classList.toggle("pointing", Boolean(entry));
    if (!entry) return;
    const [x, y] = pixel;
    put(tip, name(entry));
    const left = Math.min(x + 14, surface.clientWidth - tip.offsetWidth - 4);
    tip.style.translate = `${left}px ${Math.min(y + 14, surface.clientHeight - tip.offsetHeight - 4)}px`;
  }

  /** Keeps the place in the address. Without one, it means the whole map or the selection's. */
  function remember() {
    const { view, params } = here();
    if (view !== "map") return;
    const q = params.get("q");
    amend({ q, at: !q && plot.isWhole ? null : plot.place.join("_") });
  }

  /** A click keeps the zoom: the point was chosen where it is. */
  const chosen = (q) => go("map", { q, at: plot.place.join("_") });

  async function draw(overview, signal, waiting) {
    const onWait = (seconds) =>
      seconds > 0.3 &&
      waiting(
        "Laying out the map…",
        `This is done once, and takes up to a minute. ${duration(seconds)} so far.`,
      );
    const [Bokeh, fetched] = await Promise.all([
      loadBokeh(),
      whenReady(() => ask("map", { signal }), signal, onWait),
    ]);
    signal.throwIfAborted();
    plot ??= new Plot(Bokeh, surface, { hover, moved: remember, chosen });
    await plot.setWords(fetched, { keepsView: data?.space === overview.space });
    data = { ...fetched, version: overview.version, space: overview.space };
    surface.dataset.words = fetched.words.length;
  }

  /** Moves the picture as far as the address says without a reply. */
  function showAddress(params) {
    const at = params.get("at")?.split("_").map(Number);
    if (at?.length === 3 && at.every(Number.isFinite) && at[2] > 0) plot.showPlace(at);
    else if (!params.has("q")) plot.showWhole();
  }

  async function select(overview, signal) {
    const word = (await resolveTyped(["q"], overview, signal)).get("q");
    const near = word
      ? await whenReady(() => ask("locate", { query: { word }, signal }), signal)
      : [];
    plot.light(near);
    details.scrollTop = 0;
    if (!word) return legend(data, overview, plot);
    // The address has a place if one was given, or if the map was moved meanwhile.
    if (!here().params.has("at")) near.length ? plot.showAround(near) : plot.showWhole();
    return near.length ? neighborhood(near, overview) : unknown(word, overview, toMap, signal);
  }

  const zoom = (factor) => plot?.camera.glideTo({ scale: plot.camera.view.scale * factor });
  const control = (text, label, onclick) =>
    h("button.icon", { type: "button", "aria-label": label, title: label, onclick }, text);
  const controls = h(
    "div.zoom",
    {},
    control("+", "Zoom in", () => zoom(ZOOM_STEP)),
    control("−", "Zoom out", () => zoom(1 / ZOOM_STEP)),
    control("⌂", "Show everything", () => plot?.showWhole()),
  );
  return {
    element: h(
      "div.map",
      {},
      h("h1.unseen", {}, "Map"),
      h("div.finder", {}, box.element),
      h("div.stage", {}, surface, tip, controls, status),
      details,
    ),
    fields: { q: box.input },
    async load(params, signal, overview) {
      plot?.halt(); // or it would write its place into the new address
      if (data?.version !== overview.version)
        await fillRegion(status, signal, (waiting) => draw(overview, signal, waiting));
      else put(status).removeAttribute("aria-busy");
      showAddress(params);
      await fillRegion(details, signal, () => select(overview, signal));
    },
    close: () => plot?.remove(),
  };
}
