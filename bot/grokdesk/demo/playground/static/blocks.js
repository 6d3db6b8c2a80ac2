// Block Kit, as far as the bot uses it. `use` is told of a click or a choice.

import { chart } from "./chart.js";
import { h } from "./dom.js";
import { input } from "./inputs.js";
import { draft, go, set, state } from "./state.js";
import { dated } from "./time.js";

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
      return dated(Number(attributes.seconds), attributes.format);
    case "a":
      return link(attributes.href, children);
    case "table":
      return h("div.wide", {}, h("table", {}, children));
    default:
      return h(tag, attributes, children);
  }
}

function link(href, label) {
  const file = href.match(/^https:\/\/example\.slack\.com\/files\/(\w+)$/);
  if (file) return h("a", { href: `files/${file[1]}`, download: true }, label);
  const inSlack = href.match(
    /^https?:\/\/[^/]+\/archives\/(\w+)(?:\/p(\d+)(\d{6}))?(?:\?thread_ts=([\d.]+)?.*)?$/,
  );
  if (inSlack && state.view.names[`#${inSlack[1]}`]) {
    const [, conversation, seconds, micros, root] = inSlack;
    const open = () =>
      state.view.conversations.some(({ id }) => id === conversation)
        ? go({ conversation, thread: root ?? (seconds && `${seconds}.${micros}`) })
        : set({ notice: "That link leads to a conversation that you are not in." });
    return h("button.link", { type: "button", onclick: open }, label);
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

/** Slack's feedback buttons. As in Slack, only the page remembers which one was pressed. */
function thumbs({ action_id, positive_button, negative_button }, use) {
  const key = `thumbs ${state.view.role} ${positive_button.value}`;
  const thumb = ({ text, value }, direction) => {
    const onclick = () => {
      draft(key).pressed = value;
      set({});
      use({ action_id, value });
    };
    const pressed = String(draft(key).pressed === value);
    return h(
      `button.thumb.${direction}`,
      { type: "button", title: text.text, "aria-label": text.text, "aria-pressed": pressed, onclick },
    );
  };
  return [thumb(positive_button, "up"), thumb(negative_button, "down")];
}

const STYLES = { bold: "strong", italic: "em", strike: "s", code: "code" };
const CONTAINERS = {
  rich_text_preformatted: "pre",
  rich_text_quote: "blockquote",
  rich_text_list: "ul",
};

function literal(element) {
  const { type, elements, style, url, user_id, channel_id, usergroup_id } = element;
  if (elements) {
    const item = (each) => (type === "rich_text_list" ? h("li", {}, literal(each)) : literal(each));
    return h(CONTAINERS[type] ?? "p", {}, elements.map(item));
  }
  if (type === "date") return dated(element.timestamp, element.format);
  if (channel_id) return node(["mention", { id: `#${channel_id}` }]);
  if (user_id ?? usergroup_id) return node(["mention", { id: `@${user_id ?? usergroup_id}` }]);
  const words = element.text ?? url;
  const plain = /^https?:\/\//.test(url) ? link(url, words) : words;
  const tags = Object.keys(STYLES).filter((name) => style?.[name]);
  return tags.reduce((inner, name) => h(STYLES[name], {}, inner), plain);
}

const BLOCKS = {
  markdown: (block) => h("div.markdown", {}, text(block)),
  section: (block, use) =>
    h(
      "div.section",
      {},
      h(
        "div",
        {},
        text(block.text),
        block.fields && h("div.fields", {}, block.fields.map((each) => h("div", {}, text(each)))),
      ),
      block.accessory && control(block.accessory, use),
    ),
  context: (block) => h("div.context", {}, block.elements.map((each) => [text(each), " "])),
  rich_text: (block) => h("div.literal", {}, block.elements.map(literal)),
  actions: (block, use) =>
    h(
      "div.controls",
      {},
      block.elements.map((each) => control(each, use)),
    ),
  context_actions: (block, use) =>
    h("div.controls", {}, block.elements.map((each) => thumbs(each, use))),
  header: (block) => h("h3", {}, text(block.text)),
  data_visualization: chart,
  divider: () => h("hr"),
  input,
};

const unknown = (block) =>
  h("div.context", {}, `The playground cannot draw a ${block.type} block.`);

export const blocks = (list, use) =>
  list.map((block) => (BLOCKS[block.type] ?? unknown)(block, use));
