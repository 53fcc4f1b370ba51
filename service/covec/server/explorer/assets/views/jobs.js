// The store's jobs, newest first, kept up to date while the view is open.

import { address, here } from "../address.js";
import { askStore } from "../api.js";
import { bar, h, heading, put, svg } from "../dom.js";
import { counted, duration, moment, prose, whole } from "../format.js";
import { empty, fillRegion, keepFresh, loading } from "../states.js";

const REFRESH_MS = { running: 1000, idle: 4000 };
const FEW = 20;

/** The server lays the curve out, as it does for `covec report`. */
function chart({ points, x_ticks, y_ticks, width, height, left, bottom }) {
  const values = points.map(([, , , value]) => value.toPrecision(5)).join(", ");
  return svg(
    "svg",
    {
      class: "curve",
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": `Objective by sweep: ${values}`,
    },
    y_ticks.map(([y, text]) => [
      svg("line", { x1: left, x2: width, y1: y, y2: y }),
      svg("text", { class: "end", x: left - 8, y }, text),
    ]),
    x_ticks.map(([x, text]) => svg("text", { x, y: bottom + 14 }, text)),
    svg("text", { x: (left + width) / 2, y: bottom + 32 }, "sweep"),
    svg("polyline", { points: points.map(([x, y]) => `${x},${y}`).join(" ") }),
    points.map(([cx, cy, sweep, value]) =>
      svg(
        "circle",
        { cx, cy, r: 3.5 },
        svg("title", {}, `sweep ${sweep}: ${value.toPrecision(7)}`),
      ),
    ),
  );
}

function progress({ state, stage, done, total, seconds_left }) {
  if (!stage || ["succeeded", "rejected"].includes(state)) return null;
  const tasks = total > 0 && ` · ${whole(done)} of ${counted(total, "task")}`;
  if (state !== "running") return h("p.note", {}, "Stopped in ", h("b", {}, stage), tasks);
  return h(
    "div.progress",
    {},
    h(
      "p",
      {},
      h("b", {}, stage),
      tasks,
      seconds_left !== null && ` · ${duration(seconds_left)} left`,
    ),
    h("progress", {
      max: total || null,
      value: total ? done : null,
      "aria-label": `Stage ${stage}`,
    }),
  );
}

function stages(seconds) {
  const longest = Math.max(...Object.values(seconds));
  const rows = Object.entries(seconds).map(([stage, spent]) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, stage),
      h("td.meter", {}, bar(spent / longest)),
      h("td.number", {}, duration(spent)),
    ),
  );
  return (
    rows.length > 0 &&
    h("div", {}, h("h3", {}, "Time by stage"), h("table.stages", {}, h("tbody", {}, rows)))
  );
}

function nextStep({ id, state, abandoned, detached, error }) {
  if (abandoned || !["interrupted", "cancelled"].includes(state)) return null;
  const mayRestart = detached && state === "interrupted" && !error;
  return h(
    "p.resume",
    {},
    mayRestart ? "Its cluster may start it again. If not, " : "Its finished steps are kept: ",
    h("code", {}, `covec resume STORE ${id}`),
    " continues it.",
  );
}

function card({ status, curve }) {
  const { id, command, state, version, error, warnings, submitted } = status;
  const made =
    version &&
    h("a", { href: address("words", {}, { model: here().model, version }) }, `version ${version}`);
  return h(
    "article.card.job",
    {},
    h("header", {}, h("h2", {}, `covec ${command}`), h(`span.badge.${state}`, {}, state)),
    h("p.note", {}, h("code", {}, id), ` · ${moment(submitted)}`, made && [" · made ", made]),
    progress(status),
    error && h(`p.reason.${state}`, {}, prose(error)),
    warnings.map((warning) => h("p.callout", {}, prose(warning))),
    nextStep(status),
    h(
      "div.halves",
      {},
      stages(status.seconds),
      curve && h("div", {}, h("h3", {}, "Objective by sweep"), chart(curve)),
    ),
  );
}

/** A view that polls for jobs. `arrange(listed, cards)` gives the elements to show of them. */
function jobsView(title, limitOf, arrange) {
  const [stale, region, list] = [h("div", { role: "status" }), h("div.results"), h("div.jobs")];
  let cards = new Map(); // by what they show: one that has not changed keeps its focus and selection
  let query, listed;

  async function refresh(options) {
    listed = await askStore("jobs", { query, ...options });
    const keys = listed.jobs.map((job) => JSON.stringify(job));
    cards = new Map(keys.map((key, place) => [key, cards.get(key) ?? card(listed.jobs[place])]));
    const wanted = arrange(listed, [...cards.values()]);
    [...list.children].filter((old) => !wanted.includes(old)).forEach((old) => old.remove());
    wanted.forEach((element, place) => {
      if (list.children[place] !== element)
        list.insertBefore(element, list.children[place] ?? null);
    });
    return list;
  }

  const isRunning = () => listed.jobs.some(({ status }) => status.state === "running");
  const interval = () => (isRunning() ? REFRESH_MS.running : REFRESH_MS.idle);
  return {
    element: h("div.page", {}, title && heading(title), stale, region),
    load(params, signal) {
      query = limitOf(params);
      put(stale);
      return fillRegion(region, signal, () => refresh({ signal }));
    },
    watch: (signal) => keepFresh(stale, signal, interval, refresh),
  };
}

export function jobs() {
  const none = empty("No jobs", h("p", {}, "This store holds no record of a job."));
  const all = h("a");
  return jobsView(
    "Jobs",
    (params) => (params.has("all") ? null : { limit: FEW }),
    ({ total }, cards) => {
      if (!cards.length) return [none];
      put(all, `Show all ${whole(total)} jobs`).href = address("jobs", { all: 1 });
      return total > cards.length ? [...cards, all] : cards;
    },
  );
}

/** In place of a model's views while it has no version: the latest job, which may say why. */
export function waiting() {
  const link = (view) => h("a", { href: address(view) }, view);
  const more = () => ["See the store's ", link("jobs"), " and ", link("versions"), "."];
  const pending = loading("Waiting for a version", [
    "The server is still loading one, or the store has no current version that it can read. ",
    more(),
  ]);
  const stopped = empty(
    "No version is being served",
    h("p", {}, "The latest job did not make one current. ", more()),
  );
  return jobsView(
    null,
    () => ({ limit: 1 }),
    ({ jobs: [latest] }, cards) => {
      const hasStopped = latest && !["running", "succeeded"].includes(latest.status.state);
      return [hasStopped ? stopped : pending, ...cards];
    },
  );
}
