// Submits a form, and shows each error at the field that it names.
import {findingsOf, Refusal} from './api.js';
import {whileBusy} from './controls.js';
import {fill, h} from './dom.js';
import {findingBox, prose} from './widgets.js';

/** As the API names it, like `config.port`. @param {Element|null|undefined} element */
export function fieldPath(element) {
    const names = [];
    for (let at = element?.closest('[data-field]'); at;
         at = at.parentElement?.closest('[data-field]'))
        names.unshift(at.getAttribute('data-field'));
    return names.join('.');
}

/**
 * The innermost field on a path that can show an error. @param {Element} form @param {string} path
 */
function errorSlot(form, path) {
    const slots = [...form.querySelectorAll('.field > .problem')];
    return slots.findLast((slot) => `${path}.`.startsWith(`${fieldPath(slot)}.`));
}

/** @param {Element} slot */
function controlBeside(slot) {
    return /** @type {HTMLElement|null} */ (
        slot.parentElement?.querySelector('input, select, textarea'));
}

/** @param {Element} within */
function clearErrors(within) {
    for (const slot of within.querySelectorAll('.problem:not(:empty)')) {
        fill(slot);
        controlBeside(slot)?.removeAttribute('aria-invalid');
    }
}

/** Gives back those that belong to no field. @param {Element} form @param {Finding[]} findings */
function showAtFields(form, findings) {
    clearErrors(form);
    return findings.filter(({field, message, hint}) => {
        const slot = field && errorSlot(form, field);
        if (!slot) return true;
        slot.append(h('p', {}, message, hint && h('span', 'muted', ' — ', prose(hint))));
        controlBeside(slot)?.setAttribute('aria-invalid', 'true');
        for (let fold = slot.closest('details'); fold;
             fold = fold.parentElement?.closest('details') ?? null)
            fold.open = true;
        return false;
    });
}

/** A field's value. It throws if the input is wrong. @param {Field} field */
export function valueOf(field) {
    /** @type {Finding[]} */
    const problems = [];
    const value = field.read(problems);
    if (problems.length) throw new Refusal(problems);
    return value;
}

/**
 * @param {Child} body @param {HTMLElement} footer with the submit button
 * @param {() => unknown} submit
 */
export function formOf(body, footer, submit) {
    const others = h('div', {class: 'stack', role: 'alert', tabindex: -1});
    const form =
        h('form', {class: 'stack', novalidate: true, autocomplete: 'off'}, body, others, footer);
    /** @param {Finding[]} findings */
    function show(findings) {
        fill(others, showAtFields(form, findings).map((finding) => findingBox(finding)));
        const first = form.querySelector('[aria-invalid]') ?? others;
        if (findings.length && first instanceof HTMLElement) first.focus();
    }
    form.onsubmit = (event) => {
        event.preventDefault();
        whileBusy(footer.querySelector('button:not([type])') ?? footer, async () => {
            show([]);
            try {
                await submit();
            } catch (error) {
                show(findingsOf(error));
            }
        });
    };
    form.addEventListener('input', ({target}) => {
        const field = target instanceof Element && target.closest('.field');
        if (field) clearErrors(field);
    });
    return form;
}
