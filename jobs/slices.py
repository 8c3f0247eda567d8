from newsalpha.cli import run_stage

run_stage("slices")
