// The bot's modal, and the playground's own form for calling an action.

import { blocks } from "./blocks.js";
import { actWithFiles } from "./composer.js";
import { h } from "./dom.js";
import { entry } from "./inputs.js";
import { act, draft, set, state } from "./state.js";

const BLANKS = { string: "", integer: 0, number: 0, boolean: false, array: [], object: {} };

function dialog({ key, title, submit, onsubmit, cancel }, ...content) {
  const instead = (handle) => (event) => {
    event.preventDefault();
    handle(event.target);
  };
  return h(
    "dialog",
    { key, "aria-label": title, oncancel: instead(cancel) },
    h(
      "form",
      { onsubmit: instead(onsubmit) },
      h("h2", {}, title),
      content,
      state.error && h("p.problem", { role: "alert" }, state.error),
      h(
        "div.controls",
        {},
        h("button.button.send", { type: "button", onclick: cancel }, "Cancel"),
        submit && h("button.button.primary", {}, submit),
      ),
    ),
  );
}

export function modal(view) {
  const inputs = view.blocks.filter(({ type }) => type === "input");
  const typed = () => Object.fromEntries(inputs.map((each) => [each.block_id, entry(each).value]));
  const onsubmit = () => act("close_modal", { typed: typed() });
  const cancel = () => act("close_modal");
  return dialog(
    { key: view.id, title: view.title.text, submit: view.submit?.text, onsubmit, cancel },
    blocks(view.blocks),
  );
}

export function callForm() {
  const { actions } = state.view;
  const action = actions.find(({ name }) => name === state.calling) ?? actions[0];
  const { properties = {}, required = [] } = action.parameters;
  const blank = (name) => [
    name,
    properties[name]?.enum?.[0] ?? BLANKS[properties[name]?.type] ?? null,
  ];
  const typed = draft(`call ${action.name}`);
  const text = typed.edited
    ? typed.text
    : JSON.stringify(Object.fromEntries(required.map(blank)), null, 2);
  const cancel = () => set({ calling: null, error: "" });
  const onsubmit = async (form) => {
    const call = {
      name: action.name,
      arguments: form.elements.arguments.value,
      switch_on: !action.on,
    };
    if (await actWithFiles("call", call)) cancel();
  };
  const oninput = ({ target }) => Object.assign(typed, { text: target.value, edited: true });
  return dialog(
    {
      key: "call",
      title: "Call an action",
      submit: action.on ? "Call" : "Switch on here and call",
      onsubmit,
      cancel,
    },
    h(
      "p.muted",
      {},
      "The scripted model makes exactly this call, in the open thread if there is one. Rules and approvals apply, and the action really runs.",
    ),
    h(
      "label.field",
      {},
      "Action",
      h(
        "select",
        { onchange: ({ target }) => set({ calling: target.value }) },
        actions.map(({ name, on }) =>
          h("option", { value: name, selected: name === action.name }, on ? name : `${name} (off)`),
        ),
      ),
    ),
    h("p.context", {}, action.description),
    h(
      "label.field",
      {},
      "Arguments, as JSON",
      h("textarea.code", { name: "arguments", rows: 6, spellcheck: "false", draft: text, oninput }),
    ),
    h(
      "details",
      {},
      h("summary", {}, "The schema that the model is given"),
      h("pre", {}, JSON.stringify(action.parameters, null, 2)),
    ),
  );
}
