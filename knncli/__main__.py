from knncli.cli.app import main

main()
