import { startPlay } from "./play.js";
import { startViewer } from "./viewer.js";

const mode = location.pathname === "/replay" ? "replay" : "play";
for (const part of document.querySelectorAll(`[data-mode=${mode}]`)) part.hidden = false;
document.body.classList.add(mode);
(mode === "replay" ? startViewer : startPlay)();
