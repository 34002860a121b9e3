// The start page: a game, its players and house rules, and whom to play against.

import { clearError, request, showError } from "./api.js";
import { byId, fill, make } from "./dom.js";
import { rulesInBrief } from "./help.js";
import { oneActionAGesture } from "./input.js";
import { GAMES } from "./words.js";

const form = byId("start");
let menu = null;
let dealing = false;
// The options that the command line or the player has set, as text. Each game takes those that it has a control for.
let wishes = {};

const chosenGame = () => menu.games.find(({ name }) => name === form.elements.game.value);

function radio(name, value, checked, disabled, ...label) {
  return make("label.choice", {}, make("input", { type: "radio", name, value, checked, disabled }), label);
}

function agentChoices(role, chosen) {
  const choice = ({ key, label, about, available }) =>
    radio(role, key, key === chosen, !available, make("b", {}, label), make("small", {}, about));
  return menu.agents.map(choice);
}

function houseRule({ option, label, choices, default: usual }) {
  const now = wishes[option] ?? usual;
  if (!choices.length) return make("label.switch", {}, make("input", { type: "checkbox", name: option, checked: now === "true" }), label);
  const entry = (choice) => make("option", { value: choice.value, selected: choice.value === now }, choice.label);
  return make("label.setting", {}, label, make("select", { name: option }, choices.map(entry)));
}

// The parts of the form that depend on the game.
function drawOptions() {
  const game = chosenGame();
  const players = game.player_counts.includes(Number(wishes.players)) ? Number(wishes.players) : game.players;
  fill("players", game.player_counts.map((count) => radio("players", count, count === players, false, count)));
  fill("house-rules", game.house_rules.map(houseRule));
  byId("partners").hidden = !game.teams;
}

const valueOf = (control) => (control.type === "checkbox" ? String(control.checked) : control.value);

// Only what differs from the game's own rules.
function changedRules() {
  const changed = chosenGame().house_rules.filter((rule) => valueOf(form.elements[rule.option]) !== rule.default);
  return Object.fromEntries(changed.map(({ option }) => [option, valueOf(form.elements[option])]));
}

const chosenRules = () => ({ game: chosenGame().name, players: form.elements.players.value, ...changedRules() });

async function drawRules() {
  const query = () => String(new URLSearchParams(chosenRules()));
  const asked = query();
  const changes = Object.keys(changedRules()).length;
  fill("house-count", changes ? `${changes} changed` : "none changed");
  const reply = await request(`/api/rules?${asked}`);
  if (asked !== query()) return;
  if (reply.error) return showError(reply.error, drawRules);
  clearError();
  const { title, variant } = GAMES[chosenGame().name];
  fill("brief-title", `How to play ${title}${variant ? `, ${variant}` : ""}`);
  fill("brief", reply.clash ? make("li", {}, "The rules appear here once your choices go together.") : rulesInBrief(reply));
  fill("clash", reply.clash && `These choices do not go together: ${reply.clash}.`);
  // A house rule that came along from another game may be the cause, so it must be in sight.
  if (reply.clash && changes) byId("house").open = true;
  byId("deal").disabled = Boolean(reply.clash);
}

async function deal(event) {
  event.preventDefault();
  if (dealing) return;
  const { against, partner } = form.elements;
  dealing = true;
  clearError();
  fill("deal", "Setting the table…");
  const reply = await request("/api/new", { rules: chosenRules(), against: against.value, partner: partner.value });
  dealing = false;
  fill("deal", "Deal");
  if (reply.error) showError(reply.error);
  else location.assign("/");
}

async function load() {
  menu = await request("/api/menu");
  if (menu.error) return showError(menu.error, load);
  const { game, options, against, partner } = menu.chosen;
  wishes = options;
  const gameChoice = ({ name }) => {
    const { title, variant, about } = GAMES[name];
    return radio("game", name, name === game, false, make("b", {}, title, variant && `, ${variant}`), make("small", {}, about));
  };
  fill("games", menu.games.map(gameChoice));
  fill("against", agentChoices("against", against));
  fill("partner", agentChoices("partner", partner));
  drawOptions();
  byId("house").open = Object.keys(changedRules()).length > 0;
  byId("back").hidden = !menu.table;
  byId("abandons").hidden = menu.table !== "playing";
  form.hidden = false;
  drawRules();
}

form.addEventListener("change", ({ target }) => {
  if (target.name === "game") drawOptions();
  else if (target.closest("#house-rules")) wishes[target.name] = valueOf(target);
  drawRules();
});
// A click, since choosing the number that is already marked is a wish too, though it changes nothing.
byId("players").addEventListener("click", () => (wishes.players = form.elements.players.value));
form.addEventListener("submit", deal);
oneActionAGesture();
load();
