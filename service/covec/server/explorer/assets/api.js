// Requests to the server. Addresses are relative, so the page also works under a proxy's prefix.

import { here } from "./address.js";

const TOKEN = "covec-token";
const TIMEOUT_MS = 30_000;
const RETRY_MS = [200, 600];

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status; // 0 if no reply came
    this.isUnreachable = [0, 502, 504].includes(status);
    this.isBusy = [408, 429, 503].includes(status);
    this.isTemporary = this.isUnreachable || this.isBusy;
  }
}

export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  set: (value) => sessionStorage.setItem(TOKEN, value),
  forget: () => sessionStorage.removeItem(TOKEN),
};

async function send(path, { query, body, signal, timeout = TIMEOUT_MS }) {
  const headers = {
    ...(token.get() && { Authorization: `Bearer ${token.get()}` }),
    ...(body && { "Content-Type": "application/json" }),
  };
  let reply, text;
  try {
    reply = await fetch(query ? `${path}?${new URLSearchParams(query)}` : path, {
      method: body ? "POST" : "GET",
      body: body && JSON.stringify(body),
      headers,
      signal: AbortSignal.any([AbortSignal.timeout(timeout), signal].filter(Boolean)),
    });
    text = await reply.text();
  } catch {
    signal?.throwIfAborted();
    throw new Refusal(0, "The server does not answer.");
  }
  signal?.throwIfAborted();
  const isJson = reply.headers.get("Content-Type")?.includes("json");
  const value = isJson ? JSON.parse(text) : null;
  if (reply.ok) return value;
  throw new Refusal(reply.status, value?.error?.message ?? `The server answered ${reply.status}.`);
}

/** Every request only reads, so one that finds the server busy is sent again. */
export async function request(path, { retries = RETRY_MS, ...options } = {}) {
  for (const wait of retries) {
    try {
      return await send(path, options);
    } catch (error) {
      if (!error.isBusy) throw error;
    }
    await pause(wait, options.signal);
  }
  return send(path, options);
}

/** A route of the model in the address. Pinning holds memory, so only the user's choice pins. */
export function ask(route, options) {
  const { model, version } = here();
  return request(`v1/models/${model}${version ? `@${version}` : ""}/${route}`, options);
}

/** A route of the model's store, which answers even before it has a version. */
export const askStore = (route, options) => request(`explorer/${here().model}/${route}`, options);

export function pause(milliseconds, signal) {
  return new Promise((resolve, reject) => {
    setTimeout(() => (signal?.aborted ? reject(signal.reason) : resolve()), milliseconds);
  });
}

/** Polls for something that the server computes in the background. */
export async function whenReady(poll, signal, onWait) {
  for (let wait = 50; ; wait = Math.min(1000, wait * 1.5)) {
    const { result, seconds } = await poll();
    if (result) return result;
    onWait?.(seconds);
    await pause(wait, signal);
  }
}
