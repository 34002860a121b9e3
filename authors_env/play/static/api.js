// Talks to the server, and shows what it refuses.

import { button, byId, fill, make } from "./dom.js";

// Resolves to the server's JSON, which has an `error` if it refused. It never rejects.
export async function request(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  try {
    return await (await fetch(path, body ? post : {})).json();
  } catch {
    return { error: "The table does not answer. Is the authors command still running?" };
  }
}

export function showError(message, retry) {
  const act = () => {
    clearError();
    retry?.();
  };
  fill("alert", make("span", {}, message), button("alert", retry ? "Try again" : "Dismiss", act));
  byId("alert").hidden = false;
}

export function clearError() {
  byId("alert").hidden = true;
}
