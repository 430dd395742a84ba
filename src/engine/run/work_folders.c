#include "engine/run/work_folders.h"

#include "engine/run/link.h"

#define CLAIMS_DIR ".pz/spark" /* under the project */

static Err *remove_folder(Workspace *workspace, const Endpoint *endpoint, const char *folder) {
    AUTO(NodeLink) link = {0};
    Cluster *cluster;
    TRY(cluster_link_open(&link, &(LinkSite){workspace, &workspace->session}, endpoint, &cluster));
    return cluster->work->ops->sharing->remove_folder(cluster->work, folder);
}

bool work_folder_remove(Workspace *workspace, const Endpoint *cluster, const char *folder) {
    Err *err = remove_folder(workspace, cluster, folder);
    err_free(err);
    return !err;
}

static bool remove_claimed(Workspace *workspace, const Endpoint *cluster, const char *claim) {
    AUTO(Arena) a = {0};
    return work_folder_remove(workspace, cluster,
                              cluster_run_folder(&a, scratch_dir_run_id(claim)));
}

static const char *claims_of(Arena *a, const char *project_dir, const char *connection) {
    return text_format(a, "%s/" CLAIMS_DIR "/%s", project_dir, connection);
}

/* Opening the new claim removes the abandoned ones. */
static Err *claim(WorkFolders *folders, const Endpoint *cluster) {
    Workspace *workspace = folders->workspace;
    Arena *a = &workspace->arena;
    FOR_EACH (known, folders->folders)
        if (known->cluster == cluster) return NULL;
    const char *parent = claims_of(a, workspace->project.dir, cluster->connection->name);
    TextList earlier = scratch_dir_list(a, parent);
    FOR_EACH (path, earlier) {
        AUTO(File) lock = FILE_CLOSED;
        if (scratch_dir_seize(*path, &lock)) remove_claimed(workspace, cluster, *path);
    }
    WorkFolder folder = {cluster, scratch_dir_name(a, parent, workspace->run.id)};
    TRY(scratch_dir_open(&folder.claim));
    PUSH(a, folders->folders, folder);
    return NULL;
}

Err *work_folders_open(WorkFolders *folders, Workspace *workspace, const Plan *plan) {
    folders->workspace = workspace;
    FOR_EACH (node, plan->graph->nodes)
        if ((*node)->engine && plan_selects(plan, *node)) TRY(claim(folders, (*node)->engine));
    return NULL;
}

/* A claim that is only unlocked has the next run try once more. */
void work_folders_close(WorkFolders *folders) {
    FOR_EACH (folder, folders->folders) {
        if (remove_claimed(folders->workspace, folder->cluster, folder->claim.path))
            ScratchDir_cleanup(&folder->claim);
        else File_cleanup(&folder->claim.lock);
    }
    *folders = (WorkFolders){0};
}

typedef struct {
    const ProjectRequest *project;
    Workspace workspace; /* opened for the first claim, so that other projects need not load */
    Diag problems;       /* of opening it */
    bool is_opened;
} Cleaner;

static void Cleaner_cleanup(Cleaner *c) {
    Diag_cleanup(&c->problems);
    Workspace_cleanup(&c->workspace);
}

static Err *remove_abandoned(Cleaner *c, const char *connection, const char *claim) {
    Workspace *workspace = &c->workspace;
    if (!c->is_opened)
        workspace_open(workspace, &c->problems, &(WorkspaceRequest){*c->project, TIER_BIND});
    c->is_opened = true;
    TRY(diag_first_error(&c->problems));
    for (size_t i = 0; i < workspace->project.connections.len; i++) {
        const Endpoint *endpoint = &workspace->graph.endpoints[i];
        if (!text_eq(endpoint->connection->name, connection) || !endpoint->connector->compute)
            continue;
        TRY(remove_folder(workspace, endpoint,
                          cluster_run_folder(&workspace->arena, scratch_dir_run_id(claim))));
        return fs_remove_tree(claim);
    }
    return err_hint(err_new(E_CONFIG, NO_LOC, "the project has no such cluster any more"),
                    "remove that folder by hand, and %s too", claim);
}

void work_folders_clean(Diag *diag, const ProjectRequest *project, bool dry_run, Sweep *sweep) {
    AUTO(Arena) a = {0};
    AUTO(Cleaner) cleaner = {project};
    TextList connections = {0};
    err_free(fs_list(&a, path_join(&a, project->dir, CLAIMS_DIR), &connections));
    FOR_EACH (connection, connections) {
        TextList claims = scratch_dir_list(&a, claims_of(&a, project->dir, *connection));
        FOR_EACH (claim, claims) {
            AUTO(File) lock = FILE_CLOSED;
            if (!scratch_dir_seize(*claim, &lock)) continue;
            Err *err = dry_run ? NULL : remove_abandoned(&cleaner, *connection, *claim);
            if (err)
                diag_add(diag, SEVERITY_WARNING,
                         err_prefix(err, "cannot remove run %s from the `work_dir` of %s",
                                    scratch_dir_run_id(*claim), *connection));
            ++*(err ? &sweep->failures : &sweep->work_dirs);
        }
    }
}
