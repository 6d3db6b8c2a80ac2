from grokdesk.cli import main

main(prog_name="grokdesk")
