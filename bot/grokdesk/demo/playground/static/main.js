// The page's frame, drawn again on every change.

import { conversation, home } from "./conversation.js";
import { callForm, modal } from "./dialogs.js";
import { h, patch } from "./dom.js";
import { changes, connect, current, go, set, state } from "./state.js";
import { trace } from "./trace.js";

const OFFLINE = "The playground has stopped. Run grokdesk demo again, and open its new address.";
const app = document.getElementById("app");

function top({ scripted, model, people }) {
  const person = ([role, name]) =>
    h(
      "button",
      { "aria-pressed": String(role === state.view.role), onclick: () => connect(role) },
      name,
      " ",
      h("small", {}, role),
    );
  return h(
    "header.top",
    {},
    h(
      "h1",
      {},
      h("img", { src: "icon.svg", alt: "" }),
      "Grokdesk",
      h("span.muted", {}, "playground"),
    ),
    h(
      "span.model",
      {},
      scripted
        ? "Scripted model: results are invented. Set XAI_API_KEY for real Grok."
        : `Real model (${model}), billed to your key`,
    ),
    h(
      "div.people",
      { role: "group", "aria-label": "Act as" },
      h("span.muted", {}, "Act as"),
      Object.entries(people).map(person),
    ),
  );
}

function sidebar({ conversations, scripted, actions, folder }) {
  const at = state.conversation === "home" ? "home" : current().open.id;
  const place = ({ id, name, messages }) =>
    h(
      "button.place",
      { key: id, "aria-current": id === at && "page", onclick: () => go({ conversation: id }) },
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
  if (!view) return patch(app, [h("p.problem", {}, OFFLINE)]);
  const dialog = view.modal ? modal(view.modal) : state.calling && callForm();
  const problems = [...view.problems, state.offline && OFFLINE, !dialog && state.error].filter(
    Boolean,
  );
  const reading = [...app.querySelectorAll("[data-follow]")].filter(
    (at) => at.scrollHeight - at.scrollTop - at.clientHeight > 40,
  );
  const focused = document.activeElement;
  if (!dialog) app.querySelector("dialog")?.close(); // this gives the focus back

  const alerts = h(
    "div.problems",
    { role: "alert" },
    problems.map((problem) => h("p.problem", {}, problem)),
  );
  const middle = state.conversation === "home" ? home() : conversation();
  patch(app, [top(view), alerts, sidebar(view), middle, trace(), dialog].filter(Boolean));

  app.querySelector("dialog:not([open])")?.showModal();
  if (!focused.isConnected && document.activeElement === document.body) {
    (app.querySelector("main textarea") ?? app.querySelector("main h2")).focus({
      preventScroll: true,
    });
  }
  for (const list of app.querySelectorAll("[data-follow]")) {
    if (!reading.includes(list)) list.scrollTop = list.scrollHeight;
  }
}

changes.addEventListener("change", draw);
connect(state.role);
