// Writing one task. Text that is not saved stays in the browser, as a draft.
import {href, path} from './address.js';
import {get, Refusal} from './api.js';
import {button} from './controls.js';
import {ask} from './dialog.js';
import {h, patch} from './dom.js';
import {editor} from './editor.js';
import {nameField} from './fields.js';
import {valueOf} from './form.js';
import {go} from './router.js';
import {runButton, runTask} from './run_actions.js';
import {recall, remember} from './storage.js';
import {deleteButton, listLink, originNote, save, TASKS} from './stored.js';
import {taskCheck} from './task_check.js';
import {emptyState, pageHead} from './widgets.js';

export const DRAFT_PREFIX = 'draft.';

const STARTER = `description: Greets someone.

arguments:
  who:
    type: string
    default: world

steps:
  - name: greet
    type: transform
    config: |
      {"greeting": "Hello, " & arguments.who}
`;

class TaskScreen {
    /** @param {View} view @param {Pick<Task, 'yaml'|'revision'|'file'>} task */
    constructor(view, {yaml = '', revision, file}) {
        this.view = view;
        this.file = file;
        this.draftKey = DRAFT_PREFIX + view.name;
        const draft = file ? null : recall(this.draftKey);
        this.savedText = yaml.replace(/\r\n?/g, '\n');
        // A draft keeps the revision that it began from, so saving it notices later changes.
        this.revision = draft ? draft.revision : revision;
        this.head = h('div');
        this.editor = editor(draft?.yaml ?? yaml, !!file, () => this.onChange());
        this.check = taskCheck(this.editor, view);
        this.showHead();
    }

    isChanged() {
        return this.editor.text() !== this.savedText;
    }

    onChange() {
        this.keepDraft();
        this.check.again();
    }

    keepDraft() {
        const draft = this.isChanged() ? {yaml: this.editor.text(), revision: this.revision} : null;
        const isKept = remember(this.draftKey, draft);
        this.view.hasChanges = () => !isKept && !!draft;
        this.showHead();
    }

    dropDraft() {
        remember(this.draftKey, null);
        this.view.hasChanges = () => false;
    }

    showHead() {
        const {name} = this.view, isChanged = this.isChanged(), isStored = !!name && !this.file;
        const actions = [
            isChanged && button('Discard changes', () => this.discard(), {style: 'quiet'}),
            isStored && deleteButton(TASKS, name, () => this.dropDraft()),
            name &&
                h('a', {class: 'button', href: href(['runs'], {kind: 'task', name})}, 'History'),
            !this.file &&
                button('Save', () => this.save(), {style: isChanged || !name ? 'primary' : ''}),
            name && runButton(name, () => this.run(), isChanged ? '' : 'primary'),
        ];
        const beside = isChanged && h('span', 'tag', 'Not saved');
        patch(this.head, pageHead(name || 'New task', {above: listLink(TASKS), beside, actions}));
    }

    async discard() {
        const warning = h('p', {}, 'The text goes back to what was last saved.');
        if (!await ask('Discard your changes?', warning, {action: 'Discard', style: 'danger'}))
            return;
        this.dropDraft();
        go(location.hash);
    }

    async run() {
        const warning = h('p', {}, 'A run takes the saved text.');
        if (this.isChanged()) {
            if (!await ask('Save your changes first?', warning, {action: 'Save'})) return;
            await this.save();
        }
        if (!this.isChanged()) await runTask(this.view.name);
    }

    async create() {
        const field = nameField('name', undefined), yaml = this.editor.text();
        const submit = () => save(TASKS, '', {name: valueOf(field), yaml});
        if (!await ask('Save the task', field.element, {action: 'Save', submit})) return;
        this.dropDraft();
        go(href(['tasks', valueOf(field)]));
    }

    /** @param {number|undefined} revision */
    async replace(revision) {
        const yaml = this.editor.text();
        this.revision = (await save(TASKS, this.view.name, {yaml, revision})).revision;
        this.savedText = yaml;
        this.keepDraft();
    }

    async save() {
        if (!this.view.name) return this.create();
        try {
            await this.replace(this.revision);
        } catch (error) {
            if (!(error instanceof Refusal) || error.status !== 409) throw error;
            const warning = h(
                'p', {},
                'It was saved elsewhere after you began. To see that text, discard your changes.');
            await ask(
                'The task has changed', warning,
                {action: 'Overwrite', style: 'danger', submit: () => this.replace(undefined)});
        }
    }
}

/** @type {Page} */
export async function taskPage(view) {
    const task = view.name ? await get(path(['tasks', view.name]), view.signal) : {yaml: STARTER};
    const screen = new TaskScreen(view, task);
    document.addEventListener('keydown', (event) => {
        if (event.key !== 's' || !(event.ctrlKey || event.metaKey)) return;
        event.preventDefault();
        const saving = screen.head.querySelector('[data-key=Save]');
        if (saving instanceof HTMLElement && saving.offsetParent) saving.click();
    }, {signal: view.signal});
    const unreadable = 'It is not text, or its secrets cannot be told from the rest.';
    const body = task.yaml === undefined
                     ? h('div', 'card', emptyState('The file cannot be shown', unreadable))
                     : h('div', 'columns', screen.editor.element, screen.check.element);
    return [screen.head, originNote(task), body];
}
