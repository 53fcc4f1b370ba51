// What a region shows while it has no result: loading, empty or an error.

import { Refusal, pause } from "./api.js";
import { h, put } from "./dom.js";
import { prose } from "./format.js";

const SLOW_MS = 250; // a quicker answer comes without a spinner
const POLL_TIMEOUT_MS = 20_000;

export const loading = (title = "Loading…", detail) =>
  h(
    "div.state.loading",
    { role: "status" },
    h("span.spinner"),
    h("h2", {}, title),
    detail && h("p", {}, detail),
  );

export const empty = (title, ...details) => h("div.state", {}, h("h2", {}, title), details);

export function failure(error) {
  const retry = () => dispatchEvent(new Event("retry"));
  return h(
    "div.state.error",
    { role: "alert" },
    h("h2", {}, error.status === 0 ? "The server is out of reach" : "That did not work"),
    error.status !== 0 && h("p", {}, prose(error.message)),
    error.isTemporary && h("p", {}, "This view loads as soon as the server answers again."),
    h("button", { type: "button", onclick: retry }, "Try again"),
  );
}

/** If the focused element goes, the keyboard carries on from the marked one, or from a heading. */
function replaceKeepingFocus(region, content) {
  const hadFocus = region.contains(document.activeElement);
  put(region, content);
  if (!hadFocus || region.contains(document.activeElement)) return;
  const next = region.querySelector("[data-focus]") ?? region.querySelector("[tabindex='-1']");
  next?.focus({ preventScroll: true });
}

/**
 * Fills a region with what `make` gives. Earlier content stays meanwhile, dimmed, so that the
 * scroll position and the focus do. `make` may call `waiting(title, detail)` to replace it.
 */
export async function fillRegion(region, signal, make) {
  let shown = null;
  const waiting = (title, detail) => {
    // Only the detail changes, so that the spinner turns on and the title is announced once.
    if (shown) shown.replaceChildren(detail);
    else put(region, loading(title, (shown = h("span", { "aria-hidden": "true" }, detail))));
  };
  const timer = setTimeout(
    () => signal.aborted || region.hasChildNodes() || put(region, loading()),
    SLOW_MS,
  );
  region.setAttribute("aria-busy", "true");
  try {
    const content = await make(waiting);
    signal.throwIfAborted();
    replaceKeepingFocus(region, content);
  } catch (error) {
    if (!signal.aborted) put(region, failure(error));
    throw error;
  } finally {
    clearTimeout(timer);
    if (!signal.aborted) region.removeAttribute("aria-busy");
  }
}

/**
 * Calls `refresh(options)` every `interval()` milliseconds, with the options for its requests.
 * While that fails, `note` says how old the view is.
 */
export async function keepFresh(note, signal, interval, refresh) {
  let updated = new Date();
  for (;;) {
    await pause(interval(), signal);
    if (document.hidden) continue;
    try {
      await refresh({ signal, retries: [], timeout: POLL_TIMEOUT_MS });
      updated = new Date();
      put(note);
    } catch (error) {
      if (!(error instanceof Refusal) || error.status === 401) throw error;
      const text = `This is stale: it was last updated at ${updated.toLocaleTimeString()}.`;
      const message = `${text} Trying again… (${prose(error.message)})`;
      if (note.textContent !== message) put(note, h("p.callout.stale", {}, message));
    }
  }
}
