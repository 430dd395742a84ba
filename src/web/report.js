// The page of `pz report`. It reads its data from its own file, and asks for nothing.
import {h} from './dom.js';
import {count, dateTime, duration} from './format.js';
import {graphView} from './graph.js';
import {icon} from './icons.js';
import {themeSwitch} from './theme.js';
import {nodeErrors, timeline} from './timeline.js';
import {card, emptyState, facts, pageHead, statusBadge} from './widgets.js';

/** @param {ReportData} report */
function graphCard({nodes, run}) {
    const graph = graphView();
    graph.show(nodes, run?.nodes);
    return card('Graph', nodes.length ? graph.element : emptyState('The project has no pipelines'));
}

/** @param {NonNullable<ReportData['run']>} run */
function runFacts(run) {
    const withStatus = (/** @type {string} */ status) =>
        count(run.nodes.filter((node) => node.status === status).length);
    return h('div', 'card', facts({
                 Run: h('code', {}, run.id),
                 Started: dateTime(run.started_at),
                 Duration: duration(run.duration_ms),
                 Succeeded: withStatus('success'),
                 Failed: withStatus('failed'),
                 Skipped: withStatus('skipped'),
             }));
}

/** @param {ReportData} report */
function showReport(report) {
    const {run} = report, title = run?.task ?? report.project ?? 'Project';
    const outlines = new Map(report.nodes.map((node) => [node.name, node]));
    const results = run?.nodes.map((node) => ({...outlines.get(node.name), ...node})) ?? [];
    document.title = `${title} · pz report`;
    document.body.append(
        h('header', 'top', h('span', 'brand', icon('logo'), 'pz report'),
          h('div', 'actions', h('span', 'muted', `Written ${dateTime(report.written_at)}`),
            themeSwitch())),
        h('main', {}, pageHead(title, {beside: run && statusBadge(run.status)}),
          run && [runFacts(run), nodeErrors(results)], graphCard(report),
          card('Timeline', run ? timeline(results) : emptyState('The project has not run yet'))));
}

showReport(JSON.parse(document.getElementById('report')?.textContent ?? ''));
