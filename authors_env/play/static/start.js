// The start page: a game, its players and house rules, and whom to play against.

import { clearError, request, showError } from "./api.js";
import { byId, fill, make } from "./dom.js";
import { rulesInBrief } from "./help.js";
import { oneActionAGesture } from "./input.js";
import { GAMES } from "./words.js";

const form = byId("start");
let menu = null;
let dealing = false;

const chosenGame = () => menu.games.find(({ name }) => name === form.elements.game.value);

function radio(name, value, checked, disabled, ...label) {
  return make("label.choice", {}, make("input", { type: "radio", name, value, checked, disabled }), label);
}

function agentChoices(role, chosen) {
  const choice = ({ key, label, about, available }) =>
    radio(role, key, key === chosen, !available, make("b", {}, label), make("small", {}, about));
  return menu.agents.map(choice);
}

function houseRule({ option, label, choices, default: usual }, rules) {
  const now = rules[option] ?? usual;
  if (!choices) return make("label.switch", {}, make("input", { type: "checkbox", name: option, checked: now }), label);
  // The command line may have set a value that the list lacks.
  const listed = choices.some(({ value }) => value === now) ? choices : [...choices, { value: now, label: String(now) }];
  const entry = (choice) => make("option", { value: JSON.stringify(choice.value), selected: choice.value === now }, choice.label);
  return make("label.setting", {}, label, make("select", { name: option }, listed.map(entry)));
}

// The parts of the form that depend on the game.
function drawOptions(rules) {
  const game = chosenGame();
  const players = game.player_counts.includes(rules.players) ? rules.players : game.players;
  fill("players", game.player_counts.map((count) => radio("players", count, count === players, false, count)));
  fill("house-rules", game.house_rules.map((rule) => houseRule(rule, rules)));
  byId("partners").hidden = !game.teams;
}

// Only what differs from the game's own rules.
function changedRules() {
  const valueOf = (control) => (control.type === "checkbox" ? control.checked : JSON.parse(control.value));
  const set = chosenGame().house_rules.map((rule) => [rule.option, valueOf(form.elements[rule.option]), rule.default]);
  return Object.fromEntries(set.filter(([, value, usual]) => value !== usual));
}

const chosenRules = () => ({ game: chosenGame().name, players: Number(form.elements.players.value), ...changedRules() });

async function drawRules() {
  const query = () => String(new URLSearchParams(chosenRules()));
  const asked = query();
  const changes = Object.keys(changedRules()).length;
  fill("house-count", changes ? `${changes} changed` : "the usual");
  const reply = await request(`/api/rules?${asked}`);
  if (asked !== query()) return;
  if (reply.error) return showError(reply.error, drawRules);
  const { title, variant } = GAMES[chosenGame().name];
  fill("brief-title", `How to play ${title}${variant ? `, ${variant}` : ""}`);
  fill("brief", !reply.clash && rulesInBrief(reply));
  fill("clash", reply.clash && `These rules do not go together: ${reply.clash}.`);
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
  const { rules, against, partner } = menu.chosen;
  const gameChoice = ({ name }) => {
    const { title, variant, about } = GAMES[name];
    return radio("game", name, name === rules.game, false, make("b", {}, title, variant && `, ${variant}`), make("small", {}, about));
  };
  fill("games", menu.games.map(gameChoice));
  fill("against", agentChoices("against", against));
  fill("partner", agentChoices("partner", partner));
  drawOptions(rules);
  byId("house").open = Object.keys(changedRules()).length > 0;
  byId("back").hidden = !menu.table;
  byId("abandons").hidden = menu.table !== "playing";
  form.hidden = false;
  drawRules();
}

form.addEventListener("change", ({ target }) => {
  if (target.name === "game") drawOptions({});
  drawRules();
});
form.addEventListener("submit", deal);
oneActionAGesture();
load();
