from fsguard.cli.main import main

raise SystemExit(main())
