// A modal's inputs. What is entered is kept as a draft, in the shape that is submitted.

import { h } from "./dom.js";
import { draft, state } from "./state.js";
import { fromWallClock, wallClock } from "./time.js";

const TYPES = {
  number_input: "number",
  email_text_input: "email",
  url_text_input: "url",
  datepicker: "date",
  timepicker: "time",
  datetimepicker: "datetime-local",
};

const initial = (element) =>
  element.initial_options?.map(({ value }) => value) ??
  element.initial_option?.value ??
  Object.entries(element).find(([name]) => name.startsWith("initial_"))?.[1] ??
  null;

/** The draft of one input of the open modal. Its `value` is what a submission sends. */
export function entry({ block_id, element }) {
  const kept = draft(`modal ${state.view.modal.id} ${block_id}`);
  if (!("value" in kept)) kept.value = initial(element);
  return kept;
}

function choices(element) {
  if (element.options) return element.options.map(({ value, text }) => [value, text.text]);
  const named = Object.entries(state.view.names).filter(([id]) => /^(#C|@U\d)/.test(id));
  return named.map(([id, name]) => [id.slice(1), id[0] + name]);
}

function ticks(block, kept, type) {
  const chosen = [kept.value ?? []].flat();
  const onchange = ({ target }) => {
    const ticked = target.closest("fieldset").querySelectorAll(":checked");
    kept.value = type === "radio" ? target.value : [...ticked].map(({ value }) => value);
  };
  return choices(block.element).map(([value, label]) =>
    h(
      "label",
      {},
      h("input", { type, name: block.block_id, value, checked: chosen.includes(value), onchange }),
      ` ${label}`,
    ),
  );
}

function field({ block_id, element, optional }, kept, invalid) {
  const isMoment = element.type === "datetimepicker";
  const shared = {
    name: block_id,
    required: !optional,
    "aria-invalid": invalid && "true",
    oninput: ({ target: { value } }) =>
      (kept.value = isMoment && value ? fromWallClock(value) : value),
  };
  if (element.type.endsWith("_select")) {
    const option = ([value, label]) => h("option", { value, selected: value === kept.value }, label);
    return h("select", shared, h("option"), choices(element).map(option));
  }
  return h(element.multiline ? "textarea" : "input", {
    ...shared,
    ...(element.multiline ? { rows: 4 } : { type: TYPES[element.type] ?? "text" }),
    min: element.min_value,
    max: element.max_value,
    step: element.is_decimal_allowed && "any",
    maxlength: element.max_length,
    placeholder: element.placeholder?.text,
    draft: (isMoment && kept.value ? wallClock(kept.value) : kept.value) ?? "",
  });
}

export function input(block) {
  const { block_id, label, hint, element, optional } = block;
  const kept = entry(block);
  const error = state.view.modal.errors?.[block_id];
  const title = [label.text, optional && h("small", {}, " (optional)")];
  const notes = [
    hint && h("small", {}, hint.text),
    error && h("span.invalid", { role: "alert" }, error),
  ];
  const isMany = element.type === "checkboxes" || element.type.startsWith("multi_");
  if (isMany || element.type === "radio_buttons") {
    const boxes = ticks(block, kept, isMany ? "checkbox" : "radio");
    return h("fieldset.field", {}, h("legend", {}, title), boxes, notes);
  }
  return h("label.field", {}, h("b", {}, title), field(block, kept, Boolean(error)), notes);
}
