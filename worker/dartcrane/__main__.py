from dartcrane.cli import main

main()
