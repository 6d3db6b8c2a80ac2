// Block Kit, as far as the bot uses it. `use` is told of a click or a choice.

import { h } from "./dom.js";
import { draft, go, state } from "./state.js";

function node(tree) {
  if (typeof tree === "string") return tree;
  const [tag, attributes, ...rest] = tree;
  const children = rest.map(node);
  switch (tag) {
    case "mention":
      return h(
        "span.mention",
        {},
        attributes.id[0],
        state.view.names[attributes.id] ?? attributes.id.slice(1),
      );
    case "date":
      return new Date(attributes.seconds * 1000).toLocaleString([], {
        dateStyle: "medium",
        timeStyle: "short",
      });
    case "a":
      return link(attributes.href, children);
    case "table":
      return h("div.wide", {}, h("table", {}, children));
    default:
      return h(tag, attributes, children);
  }
}

function link(href, label) {
  const inSlack = href.match(
    /^https?:\/\/[^/]+\/archives\/(\w+)(?:\/p(\d+)(\d{6}))?(?:\?thread_ts=([\d.]+))?$/,
  );
  if (inSlack && state.view.names[`#${inSlack[1]}`]) {
    const [, conversation, seconds, micros, root] = inSlack;
    return h(
      "button.link",
      { onclick: () => go({ conversation, thread: root ?? `${seconds}.${micros}` }) },
      label,
    );
  }
  return h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, label);
}

const text = (object) => object?.nodes?.map(node) ?? object?.text;

function control(element, use) {
  const { action_id, value, options } = element;
  if (element.type === "button") {
    const kind = element.style ? `button.button.${element.style}` : "button.button";
    const confirmed = () => !element.confirm || window.confirm(element.confirm.text.text);
    return h(
      kind,
      { type: "button", onclick: () => confirmed() && use({ action_id, value }) },
      text(element.text),
    );
  }
  const chosen = element.initial_option?.value;
  const label = `${action_id.replace("_", " ")} of ${options[0].value.split(" ").at(-1)}`;
  return h(
    "select",
    { "aria-label": label, onchange: ({ target }) => use({ action_id, value: target.value }) },
    options.map((each) =>
      h("option", { value: each.value, selected: each.value === chosen }, text(each.text)),
    ),
  );
}

function input({ block_id, label, hint, element, optional }) {
  const typed = draft(`${state.view.modal.id} ${block_id}`);
  const field = h("textarea", {
    name: block_id,
    rows: 3,
    required: !optional,
    maxlength: element.max_length,
    placeholder: text(element.placeholder),
    draft: typed.text,
    oninput: ({ target }) => (typed.text = target.value),
  });
  return h("label.field", {}, text(label), field, h("small", {}, text(hint)));
}

const literal = ({ type, elements }) =>
  h(
    { rich_text_preformatted: "pre", rich_text_quote: "blockquote" }[type] ?? "p",
    {},
    elements.map(text),
  );

const BLOCKS = {
  markdown: (block) => h("div.markdown", {}, text(block)),
  section: (block, use) =>
    h("div.section", {}, text(block.text), block.accessory && control(block.accessory, use)),
  context: (block) => h("div.context", {}, block.elements.map(text)),
  rich_text: (block) => h("div.literal", {}, block.elements.map(literal)),
  actions: (block, use) =>
    h(
      "div.controls",
      {},
      block.elements.map((each) => control(each, use)),
    ),
  header: (block) => h("h3", {}, text(block.text)),
  divider: () => h("hr"),
  input,
};

const unknown = (block) =>
  h("div.context", {}, `The playground cannot draw a ${block.type} block.`);

export const blocks = (list, use) =>
  list.map((block) => (BLOCKS[block.type] ?? unknown)(block, use));
