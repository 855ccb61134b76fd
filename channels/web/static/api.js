// Calls to the gateway. The token is no cookie, since every port of localhost would get a cookie.

import { element } from "./dom.js";

const TOKEN = "turngate-token";
const PATIENCE_MS = 30_000;
const SAVING_MS = 60_000; // a browser does not say when it is done with a download's address
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 3000;

/** A call that failed. `final` says that the same call would fail again. */
export class Failure extends Error {
  constructor(message, final = false) {
    super(message);
    this.final = final;
  }
}

export const loggedIn = () => localStorage.getItem(TOKEN) !== null;

export async function logIn(code) {
  localStorage.setItem(TOKEN, (await post("login", { code })).token);
}

export async function post(path, data) {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  return (await call(path, { method: "POST", body: JSON.stringify(data), signal })).json();
}

/** Saves a file. Its type is one that no browser renders, so it never runs in this origin. */
export async function download({ name, digest }) {
  const response = await call(`files/${digest}`, { signal: AbortSignal.timeout(PATIENCE_MS) });
  const href = URL.createObjectURL(await response.blob());
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVING_MS);
}

export async function call(path, options) {
  const token = localStorage.getItem(TOKEN);
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => {
    throw new Failure("The gateway cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    // Another tab may have logged in meanwhile.
    if (localStorage.getItem(TOKEN) === token) localStorage.removeItem(TOKEN);
    location.reload();
  }
  throw new Failure(await response.text(), response.status < 500 && response.status !== 401);
}

export function backoff(failures) {
  const delay = Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** failures);
  return new Promise((resolve) => setTimeout(resolve, delay));
}
