# Every task runs through the rules prepare, fit and score. The last two have batched variants.


rule prepare:
    """Write one file of a data set: what methods train on, or the truth."""
    input:
        lambda w: ignore_external_mtimes(PreparePlan(RUN, w.data, w.file).inputs),
    output:
        RUN.get_path("graphs/{data}/{file}"),
    log:
        RUN.get_path("logs/prepare/{data}/{file}.log"),
    wildcard_constraints:
        file=build_pattern({file for task in TASKS.values() for file in task.prepares}),
    priority: TOP_PRIORITY
    conda:
        CONDA_ENV
    params:
        checksums=lambda w: RUN.hash_inputs(PreparePlan(RUN, w.data, w.file).inputs),
        function=lambda w: PreparePlan(RUN, w.data, w.file).function,
        code=lambda w: hash_sources("prepare", PreparePlan(RUN, w.data, w.file).modules),
    script:
        "../scripts/prepare.py"


for fit_rule in batches.list_fit_rules(SHORT_FITS):
    get_plan = partial(get_fit_plan, fit_rule=fit_rule)
    stems = [RUN.get_path(f"models/{{data}}/{{variant}}/seed{seed}") for seed in fit_rule.seeds]
    if fit_rule.name != "fit":
        workflow.ruleorder(fit_rule.name, "fit")

    rule:
        """Fit a method of the registry. An interrupted gGN job resumes from its checkpoint."""
        name:
            fit_rule.name
        input:
            from_plan(get_plan, lambda plan: plan.inputs),
        output:
            models=[f"{stem}.npz" for stem in stems],
            histories=[f"{stem}.history.tsv" for stem in stems],
            costs=[f"{stem}.cost.json" for stem in stems],
        log:
            RUN.get_path(f"logs/fit/{{data}}/{{variant}}/{fit_rule.log_name}.log"),
        wildcard_constraints:
            data=f"{fit_rule.data_pattern}(?:{DATA_PATTERN})",
        priority: from_plan(get_plan, lambda plan: plan.cost.seconds)
        conda:
            CONDA_ENV
        threads: from_plan(get_plan, lambda plan: plan.threads)
        resources:
            mem_mb=select_limit(get_plan, JobCost.get_memory_limit),
            runtime=select_limit(get_plan, JobCost.get_time_limit),
            # Not 0: a CPU job must not mention the resource to a cluster at all.
            gpu=from_plan(get_plan, lambda plan: 1 if plan.uses_gpu else None),
            # Not a param, as a finished model stays valid on a machine without a GPU.
            device=from_plan(get_plan, lambda plan: HARDWARE.device if plan.uses_gpu else "cpu"),
        params:
            checksums=from_plan(get_plan, lambda plan: RUN.hash_inputs(plan.list_encoder_files())),
            method=from_plan(get_plan, lambda plan: plan.method_fields),
            settings=from_plan(get_plan, lambda plan: plan.settings),
            code=from_plan(get_plan, lambda plan: hash_sources("fit", plan.modules)),
        script:
            "../scripts/fit.py"


for score_rule in batches.list_score_rules(SHORT_FITS):
    get_plan = partial(get_score_plan, score_rule=score_rule)
    if score_rule.name != "score":
        workflow.ruleorder(score_rule.name, "score")

    rule:
        """Evaluate models, or a user's own files, against a task's truth."""
        name:
            score_rule.name
        input:
            from_plan(get_plan, lambda plan: ignore_external_mtimes(plan.inputs)),
        output:
            [RUN.get_path(f"{record}.json") for record in score_rule.records],
        log:
            RUN.get_path(f"logs/score/{score_rule.log_name}.log"),
        wildcard_constraints:
            directory=build_pattern(task.directory for task in TASKS.values()),
        priority: from_plan(get_plan, lambda plan: plan.cost.seconds)
        conda:
            CONDA_ENV
        resources:
            mem_mb=select_limit(get_plan, JobCost.get_memory_limit),
            runtime=select_limit(get_plan, JobCost.get_time_limit),
        params:
            checksums=from_plan(get_plan, lambda plan: RUN.hash_inputs(plan.inputs)),
            requests=from_plan(get_plan, lambda plan: plan.requests),
            code=from_plan(get_plan, lambda plan: hash_sources("score", plan.modules)),
        script:
            "../scripts/score.py"
