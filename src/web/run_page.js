// One run: how it stands, its errors, its timeline, its log and its output.
import {href, path, setQuery, subjectHref} from './address.js';
import {get} from './api.js';
import {tabs} from './controls.js';
import {h, patch} from './dom.js';
import {
    count,
    dateTime,
    duration,
    elapsed,
    kindName,
    nodeTitle,
    runName,
    sentence
} from './format.js';
import {graphView} from './graph.js';
import {writeJson} from './json.js';
import {isActive, watchRun} from './live_run.js';
import {logView} from './log.js';
import {cancelButton, retryButton} from './run_actions.js';
import {outputPanel} from './run_output.js';
import {triggerName} from './run_table.js';
import {nodeErrors, timeline} from './timeline.js';
import {asides, emptyState, facts, findingBox, pageHead, statusBadge} from './widgets.js';

/** @param {number} id @param {string} text */
function linkToRun(id, text) {
    return h('a', {href: href(['runs', id])}, text);
}

/** @param {RunDetail} run */
function runHead(run) {
    const {id, kind, name, status} = run;
    const subject = kind === 'flow' ? href(['graph'], {run: id}) : subjectHref(run);
    return pageHead(runName(run), {
        above: [h('a', {href: href(['runs'])}, 'Runs'), ` / ${kindName(kind)} run #${id}`],
        beside: statusBadge(status),
        actions: [
            h('a', {class: 'button', href: href(['runs'], {kind, name})}, 'History'),
            h('a', {class: 'button', href: subject},
              kind === 'flow' ? 'Show in graph' : `Open ${kindName(kind).toLowerCase()}`),
            isActive(run) && cancelButton(run),
            ['failed', 'cancelled', 'interrupted'].includes(status) && retryButton(run, 'primary'),
        ],
    });
}

/** @param {RunDetail} run */
function runFacts(run) {
    const origin = run.parent_id ?? run.retry_of;
    const given = Object.entries(run.arguments).map(([name, value]) => {
        return h('code', 'argument', `${name} = ${writeJson(value)}`);
    });
    return h('div', 'card', facts({
                 'Started': run.started_at ? dateTime(run.started_at) : '–',
                 'Duration': duration(elapsed(run)),
                 [run.kind === 'task' ? 'Items' : 'Rows']: count(run.rows),
                 'Started by':
                     origin ? linkToRun(origin, `${run.parent_id ? 'Job' : 'Retry of'} #${origin}`)
                            : triggerName(run),
                 'Scheduled for': run.scheduled_for && dateTime(run.scheduled_for),
                 'Webhook': run.webhook && sentence(run.webhook),
                 'Engine run': run.engine_run_id && h('code', {}, run.engine_run_id),
                 'Arguments': given.length > 0 && given,
             }));
}

/**
 * Each once, though the run's own error may repeat a node's or a finding. @param {RunDetail} run
 */
function runFindings({error, findings, nodes}) {
    const told = [...findings, ...nodes.flatMap((node) => node.error ?? [])];
    const isNew = error && !told.some(({message}) => error.message.includes(message));
    return [
        isNew && findingBox(error),
        findings.filter(({level}) => level === 'error').map((finding) => findingBox(finding)),
        nodeErrors(nodes),
        asides(findings.filter(({level}) => level !== 'error')),
    ];
}

/** @param {RunDetail} run */
function nodesOverTime(run) {
    if (run.nodes.length)
        return timeline(
            run.nodes, (node) => node.run_id ? linkToRun(node.run_id, node.name) : nodeTitle(node));
    if (run.status === 'queued')
        return emptyState('Waiting for its turn', 'It starts when another run ends.');
    return emptyState(isActive(run) ? 'Starting…' : 'Nothing was started');
}

/** @type {Page} */
export async function runPage({name, query, signal}) {
    /** @type {RunDetail} */
    let run = await get(path(['runs', name]), signal);
    const summary = h('div', 'stack'), bars = h('div', 'scroller');
    const graph = graphView(), log = logView();
    /** @param {RunDetail} latest */
    function show(latest) {
        run = latest;
        patch(summary, runHead(run), runFacts(run), runFindings(run));
        patch(bars, nodesOverTime(run));
        graph.show(run.nodes, run.nodes);
    }
    watchRun(run, signal, show, log.add);
    const panels = {
        Timeline: () => bars,
        ...run.kind === 'task' ? {Output: () => outputPanel(() => run, signal)}
                               : {Graph: () => graph.element},
        Log: () => log.element,
    };
    return [summary, h('div', 'card', tabs(panels, query.get('tab'), (tab) => setQuery({tab})))];
}
