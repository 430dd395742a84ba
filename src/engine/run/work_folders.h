/* engine/run/work_folders.h: the folder that a run has in each cluster's `work_dir`.
 *
 * Many machines may share that storage, so nothing there tells whether a run is alive. A locked
 * folder under .pz/spark does, and the project's next run or `pz clean` removes what a dead one has
 * left. */
#pragma once

#include "engine/retention.h"
#include "engine/run/plan.h"
#include "engine/workspace.h"

typedef struct {
    const Endpoint *cluster;
    ScratchDir claim;
} WorkFolder;

/* Start from `{0}`. */
typedef struct {
    Workspace *workspace;
    VEC(WorkFolder) folders;
} WorkFolders;

/* For each cluster that a selected node uses. work_folders_close is due either way. */
MUST_USE Err *work_folders_open(WorkFolders *folders, Workspace *workspace, const Plan *plan);
void work_folders_close(WorkFolders *folders);

/* Removes any folder of a cluster's `work_dir`. False if it could not. */
bool work_folder_remove(Workspace *workspace, const Endpoint *cluster, const char *folder);

/* Removes the folders of dead runs, and counts them. The project is loaded only if there is one. */
void work_folders_clean(Diag *diag, const ProjectRequest *project, bool dry_run, Sweep *sweep);
