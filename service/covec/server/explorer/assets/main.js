// Shows the view that the address names, and follows the version that the server serves.

import { address, here } from "./address.js";
import { Refusal, ask, askStore, pause, request, token } from "./api.js";
import { h, put } from "./dom.js";
import { scrollOnArrival } from "./scrolling.js";
import { content, notify, showModels, showTabs, showVersions } from "./shell.js";
import { signIn } from "./sign-in.js";
import { empty, failure, loading } from "./states.js";
import { STORE_VIEWS, fillFields, nearestView, tabsOf, viewOf } from "./views.js";

const WATCH_MS = 2000;
const SLOW_MS = 400;

let served = null; // each model's name, and the version that it serves or null
let loaded = {}; // the model and version that are shown, with their overview
let open = null; // the view on the page
let showing = new AbortController();
let isLost = false;
let needsRetry = false;

const needsToken = () => document.documentElement.dataset.token === "required" && !token.get();

const redirect = (view, of) => history.replaceState(history.state, "", address(view, {}, of));

async function listModels() {
  const { data } = await request("v1/models", { timeout: 5000 });
  return new Map(data.map(({ id, version }) => [id, version || null]));
}

function replaceView(element, view = null) {
  if (open?.close) {
    open.close();
    open.isClosed = true;
  }
  open = view;
  put(content, element);
}

/** Fills the picker, which no view has to wait for. */
async function listVersions(model) {
  const lineage = await askStore("versions").catch(() => null); // the Versions view says why
  if (lineage && here().model === model) showVersions({ lineage });
}

/** The overview of the version in the address, or null if no version can be loaded. */
async function loadOverview(signal) {
  const { model, version, view } = here();
  const number = version ?? served.get(model);
  const target = `${model}@${number}`;
  showVersions({ served: served.get(model) });
  if (loaded.target !== target) {
    loaded = { target, overview: null };
    listVersions(model);
  }
  if (loaded.overview || !number) return loaded.overview;
  const slow = setTimeout(
    () => signal.aborted || replaceView(loading(`Loading version ${number}…`)),
    SLOW_MS,
  );
  try {
    loaded.overview = await ask("overview", { signal, timeout: 600_000 });
  } catch (error) {
    if (!STORE_VIEWS.includes(view) || signal.aborted) throw error;
  } finally {
    clearTimeout(slow);
  }
  return loaded.overview;
}

async function showView(signal, scroll) {
  served ??= await listModels();
  signal.throwIfAborted();
  if (!here().model) redirect("words", { model: [...served.keys()][0] });
  const { model } = here();
  showModels([...served.keys()]);
  if (!served.has(model))
    throw new Refusal(404, `This server has no model “${model}”. Choose one above.`);
  const overview = await loadOverview(signal);
  signal.throwIfAborted();
  const name = nearestView(here().view, overview);
  if (name && name !== here().view) redirect(name);
  const { params } = here();
  const tabs = tabsOf(overview);
  showTabs(tabs);
  document.title = [params.get("q"), tabs[name], model, "covec"].filter(Boolean).join(" · ");
  if (!name) return replaceView(empty("There is no such view", h("p", {}, "Choose one above.")));

  const view = viewOf(model, name, overview);
  if (view !== open) {
    replaceView(view.element, view);
    scrollTo(0, 0);
  }
  fillFields(view, params);
  try {
    await view.load(params, signal, overview).finally(() => signal.aborted || scroll?.(view));
    await view.watch?.(signal);
  } catch (error) {
    // A view shows its own failures, beside the fields that can mend them.
    if (!signal.aborted) handle(error);
  }
}

async function show(scroll) {
  showing.abort();
  const { signal } = (showing = new AbortController());
  needsRetry = false;
  if (needsToken()) return replaceView(signIn(false, show));
  try {
    await showView(signal, scroll);
  } catch (error) {
    if (signal.aborted) return;
    replaceView(failure(error));
    handle(error);
  }
}

function handle(error) {
  needsRetry = Boolean(error.isTemporary);
  handleLostAccess(error);
}

function handleLostAccess(error) {
  if (!(error instanceof Refusal)) return reportError(error);
  if (error.status === 401) {
    const wasRefused = Boolean(token.get());
    document.documentElement.dataset.token = "required";
    token.forget();
    showing.abort();
    replaceView(signIn(wasRefused, show));
  } else if (error.isUnreachable && !isLost) {
    isLost = true;
    notify("The connection to the server is lost. Trying again…", "lost");
  }
}

async function followServer() {
  const { model, version } = here();
  const latest = await listModels();
  const [before, after] = [served?.get(model), latest.get(model)];
  const hasMoved = before !== after;
  // Fetched before anything changes, so that the view stays in use meanwhile. After a lost
  // connection, another server may be answering.
  const isOutdated = after && !version && (hasMoved || isLost);
  const overview =
    isOutdated &&
    (await request(`v1/models/${model}/overview`).catch((error) => {
      if (error.isTemporary) throw error; // any other failure is for the view to show
    }));
  if (here().model !== model || here().version !== version) return;
  served = latest;
  if (overview) loaded = { target: `${model}@${after}`, overview };
  else if (isLost) loaded = {};
  if (isLost) notify(null);
  if (hasMoved && before && after) {
    const isShown = !version && !STORE_VIEWS.includes(here().view);
    notify(`Version ${after} is now being served${isShown ? ", and is shown here" : ""}.`);
  }
  if (hasMoved) listVersions(model);
  if (isLost || hasMoved || needsRetry) show();
  isLost = false;
}

addEventListener("popstate", () => {
  if (!isLost) notify(null);
  show(scrollOnArrival());
});
addEventListener("retry", () => show());
addEventListener("amend", () => open && (open.params = here().params));
show(scrollOnArrival());
for (;;) {
  await pause(WATCH_MS);
  if (!document.hidden && !needsToken()) await followServer().catch(handleLostAccess);
}
