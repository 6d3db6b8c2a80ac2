// The page's frame, drawn again on every change.

import { conversation, home } from "./conversation.js";
import { callForm, modal } from "./dialogs.js";
import { h, patch } from "./dom.js";
import { changes, current, followAddress, go, set, state } from "./state.js";
import { clock } from "./time.js";
import { trace } from "./trace.js";

const OFFLINE = "The playground has stopped. Run grokdesk demo again, and open its new address.";
const NEAR_END_PIXELS = 40;
const app = document.getElementById("app");
let shownPlace; // on a phone, the navigation is one line that scrolls

const hiddenBelow = (list) => list.scrollHeight - list.scrollTop - list.clientHeight;
const at = () => (state.conversation === "home" ? "home" : current().open.id);

function top({ scripted, model, people }) {
  const person = ([role, { name, waiting }]) =>
    h(
      "button",
      {
        "aria-pressed": String(role === state.view.role),
        "aria-label": `${name} ${role}`,
        onclick: () => go({ role, conversation: at(), thread: state.thread }),
      },
      name,
      " ",
      h("small", {}, role),
      waiting > 0 && h("span.badge", { title: "Cards to decide" }, String(waiting)),
    );
  return h(
    "header.top",
    {},
    h(
      "h1",
      {},
      h("img", { src: "icon.svg", alt: "" }),
      h("span.roomy", {}, "Grokdesk"),
      h("span.muted.roomy", {}, "playground"),
    ),
    h(
      "span.model",
      {},
      scripted
        ? ["Scripted model: results are invented.", h("span.roomy", {}, " Set XAI_API_KEY for real Grok.")]
        : `Real model (${model}), billed to your key`,
    ),
    h(
      "div.people",
      { role: "group", "aria-label": "Act as" },
      h("span.muted.roomy", {}, "Act as"),
      Object.entries(people).map(person),
    ),
  );
}

function sidebar({ conversations, scripted, actions, folder }) {
  const place = ({ id, name, messages }) =>
    h(
      "button.place",
      { key: id, "aria-current": id === at() && "page", onclick: () => go({ conversation: id }) },
      name,
      messages?.length > 0 && h("small", { "aria-hidden": "true" }, String(messages.length)),
    );
  return h(
    "nav",
    { "aria-label": "Workspace" },
    h("h2", {}, "Channels"),
    conversations.filter(({ dm }) => !dm).map(place),
    h("h2", {}, "Direct messages"),
    conversations.filter(({ dm }) => dm).map(place),
    place({ id: "home", name: "App Home" }),
    h(
      "button.place.narrow",
      { "aria-pressed": String(state.tracing), onclick: () => set({ tracing: !state.tracing }) },
      "Trace",
    ),
    h("p.clock.roomy", {}, clock()),
    h(
      "section.develop",
      {},
      h("h2", {}, `${actions.length} actions loaded`),
      scripted &&
        h(
          "button.button",
          { onclick: () => set({ calling: actions[0].name, error: "" }) },
          "Call an action",
        ),
      h(
        "p",
        { title: folder },
        "Save a file in actions/, or the manifest, and it reloads. ",
        h("strong", {}, "Your own actions really run."),
      ),
    ),
  );
}

function draw() {
  const { view } = state;
  if (!view) return patch(app, state.offline ? [h("p.problem", {}, OFFLINE)] : []);
  const dialog = view.modal ? modal(view.modal) : state.calling && callForm();
  const problems = [...view.problems, state.offline && OFFLINE, !dialog && state.error].filter(
    Boolean,
  );
  const reading = [...app.querySelectorAll("[data-follow]")].filter(
    (list) => !state.following && hiddenBelow(list) > NEAR_END_PIXELS,
  );
  if (state.following) app.querySelectorAll("[data-follow]").forEach((list) => (list.held = false));
  state.following = false;
  app.classList.toggle("tracing", state.tracing);
  const focused = document.activeElement;
  if (!dialog) app.querySelector("dialog")?.close(); // this gives the focus back

  const alerts = h(
    "div.problems",
    { role: "alert" },
    problems.map((problem) => h("p.problem", {}, problem)),
    state.notice && h("p.notice", {}, state.notice),
  );
  const middle = state.conversation === "home" ? home() : conversation();
  patch(app, [top(view), alerts, sidebar(view), middle, trace(), dialog].filter(Boolean));

  app.querySelector("dialog:not([open])")?.showModal();
  const place = app.querySelector("nav [aria-current]");
  if (place !== shownPlace) place.scrollIntoView({ block: "nearest", inline: "nearest" });
  shownPlace = place;
  if (!focused.isConnected && document.activeElement === document.body) {
    (app.querySelector("main textarea") ?? app.querySelector("main h2")).focus({
      preventScroll: true,
    });
  }
  for (const list of app.querySelectorAll("[data-follow]")) scroll(list, reading.includes(list));
}

/** Follow the latest message, but open a card at its first sentence, however tall it is. */
function scroll(list, isReading) {
  const card = [...list.querySelectorAll("[data-waiting]")].at(-1);
  const isNews = card !== list.card; // a card has come, or has been decided
  list.card = card;
  if (isReading && !isNews) return;
  const end = list.scrollHeight - list.clientHeight;
  const isHeld = card && (isNews || list.held);
  const wanted = isHeld ? Math.min(card.offsetTop, end) : end;
  if (!isNews && isHeld && list.scrollTop > wanted + 1) return void (list.held = false);
  list.held = Boolean(isHeld);
  list.scrollTop = wanted;
}

/** A picture has no height until it has loaded, so keep up with it if the end was in view. */
function followPicture({ target }) {
  const list = target.closest?.("[data-follow]");
  if (list && target.matches(".picture")) {
    scroll(list, hiddenBelow(list) - target.offsetHeight > NEAR_END_PIXELS);
  }
}

app.addEventListener("load", followPicture, true);
changes.addEventListener("change", draw);
addEventListener("popstate", followAddress);
followAddress();
