from ggn.cli import main

main(prog_name="ggn")
