// Talks to the server: shows what it refuses, and what a slow answer is waiting for.

import { button, byId, changed, fill, make } from "./dom.js";

const SILENT = { error: "The table does not answer. Is the authors command still running in your terminal?", silent: true };
const PATIENCE = 700;
const LONG_WAIT = 5000;

// Resolves to the server's JSON, which has an `error` if it refused. It never rejects.
async function exchange(path, options = {}, read = (response) => response.json()) {
  try {
    return await read(await fetch(path, options));
  } catch {
    return SILENT;
  }
}

export const status = () => exchange("/api/status");

async function explainingTheWait(answer) {
  let [waited, done] = [0, false];
  const timer = setInterval(async () => {
    const long = (waited += PATIENCE) > LONG_WAIT;
    const { waiting_for: work } = await status();
    if (done || !work) return;
    const why = long && make("small", {}, "The first game after installing can take a minute to start. Later ones are quick.");
    if (changed("waiting", work, long)) fill("waiting", `${work}…`, why);
    byId("waiting").hidden = false;
  }, PATIENCE);
  const reply = await answer;
  done = true;
  clearInterval(timer);
  byId("waiting").hidden = true;
  return reply;
}

export function request(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return explainingTheWait(exchange(path, body && post));
}

// A plain link would fail in silence, so the file is fetched first.
export async function download(path, name) {
  const reply = await exchange(path, {}, async (response) => (response.ok ? { file: await response.blob() } : response.json()));
  if (reply.error) return showError(reply.error);
  make("a", { href: URL.createObjectURL(reply.file), download: name }).click();
}

function showBar(id, message, label, action) {
  const act = () => {
    byId(id).hidden = true;
    action?.();
  };
  fill(id, make("span", {}, message), button(id, label, act));
  byId(id).hidden = false;
}

export const showError = (message, retry, label = "Try again") => showBar("alert", message, retry ? label : "Dismiss", retry);
export const showNotice = (message) => showBar("notice", message, "OK");

export function clearError() {
  byId("alert").hidden = true;
}
