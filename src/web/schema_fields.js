// Fields made from a JSON Schema of options.
import {
    anyField,
    checkboxField,
    folded,
    group,
    listField,
    objectField,
    SECRET_MASK,
    secretField,
    selectField,
    textField
} from './fields.js';
import {isNumber, isObject, spell, tryJson} from './json.js';

/** What is no number goes to the server as it is: it may be a `${NAME}`. @param {string} text */
function numberOrText(text) {
    const value = tryJson(text);
    return isNumber(value) ? value : text;
}

/**
 * A checkbox cannot be unset, so it stands for the default. @param {FieldSpec} spec
 * @param {boolean} fallback @returns {Field}
 */
function switchField(spec, fallback) {
    const {element, read} = checkboxField({...spec, value: spec.value ?? fallback});
    return {
        element,
        read: (problems) =>
            read(problems) === (spec.value ?? fallback) ? spec.value : read(problems),
    };
}

/**
 * A block's own options are required only once one of them is given.
 * @param {FieldSpec} spec @param {Schema} schema
 */
function blockField(spec, schema) {
    const members = schemaFields({...schema, required: []}, spec.value ?? {});
    return folded(spec.label ?? spec.name, [group(spec.name, members)],
                  !!spec.value || spec.required);
}

/** @param {FieldSpec} spec @param {Schema} schema @param {string[]} [suggestions] */
function optionField(spec, schema, suggestions) {
    const type = [schema.type].flat()[0], {value} = spec;
    const withDefault = {...spec, placeholder: spec.placeholder && `Default: ${spec.placeholder}`};
    if (schema.properties && (value === undefined || isObject(value)))
        return blockField(spec, schema);
    if (type === 'object' || isObject(value)) return objectField(spec);
    if (schema.writeOnly || value === SECRET_MASK) return secretField(spec);
    if (schema.enum) return selectField(withDefault, schema.enum);
    if (type === 'boolean') {
        const isPlain = schema.default !== undefined && typeof (value ?? false) === 'boolean';
        return isPlain ? switchField(spec, schema.default) : selectField(spec, [true, false]);
    }
    if (type === 'array') return listField(spec);
    if (type === 'integer' || type === 'number') return textField(spec, {parse: numberOrText});
    if (type) return textField(spec, {suggestions});
    return anyField({placeholder: 'Text or JSON', ...spec});
}

/**
 * A null or an empty block looks like no value, and stays until one is typed.
 * @param {Field} field @param {string} name @param {Schema} schema @param {any} value
 * @returns {Field}
 */
function keepingBlank({element, read}, name, schema, value) {
    const isEmptyBlock = !!schema.properties && isObject(value) && !Object.keys(value).length;
    if (value !== null && !isEmptyBlock) return {element, read};
    const blank = element.dataset.field === undefined ? {[name]: value} : value;
    return {element, read: (problems) => read(problems) ?? blank};
}

/**
 * The required options first and the blocks last. A value that the schema does not know gets a
 * field too, so that saving does not drop it.
 * @param {Schema} schema @param {JsonObject} values
 * @param {{label?: (name: string) => string, suggestions?: Record<string, string[]>}} [extras]
 * @returns {Field[]}
 */
export function schemaFields({properties = {}, required = []}, values, {label, suggestions} = {}) {
    const rank = (/** @type {string} */ name) =>
        properties[name]?.properties ? 2 : Number(!required.includes(name));
    const names = [...new Set([...Object.keys(properties), ...Object.keys(values)])];
    return names.sort((a, b) => rank(a) - rank(b)).map((name) => {
        const option = properties[name] ?? {};
        const spec = {
            name,
            label: label?.(name),
            help: option.description,
            required: required.includes(name),
            value: values[name] ?? undefined,
            ...option.default !== undefined && {placeholder: spell(option.default)},
        };
        return keepingBlank(optionField(spec, option, suggestions?.[name]), name, option,
                            values[name]);
    });
}
