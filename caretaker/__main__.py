from caretaker.cli.app import main

main()
