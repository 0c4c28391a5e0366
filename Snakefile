from snakemake.utils import min_version

min_version("9.27")


configfile: f"{workflow.basedir}/config.yaml"


include: "rules/common.smk"
include: "rules/graphs.smk"
include: "rules/tasks.smk"
include: "rules/report.smk"


rule all:
    default_target: True
    input:
        [list_target_files(RUN, name) for name in list_outputs("all")],


rule graph2gauss:
    input:
        [list_target_files(RUN, name) for name in list_outputs("graph2gauss")],


rule prediction_files:
    input:
        list_prediction_files(RUN),


for target in OUTPUTS:

    rule:
        name:
            target
        input:
            list_target_files(RUN, target),


onstart:
    start_run(log)


onsuccess:
    # As a warning, since `make` hides other messages once jobs run.
    logger.warning(finish_run(RUN))
