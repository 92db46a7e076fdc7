"""The catalogue's data: every name that matters, how much, and why.

A pattern matches at any depth unless it starts with `/`, `~` or a variable. `*` stands for any
text within one name, `{a,b}` for either, and a final `/**` for a name with all that is under it.
Any other pattern matches files and links, never a folder. Letter case does not count.
"""

from __future__ import annotations

# Level, then category, then one reason for each group of patterns. Of two matches at one level,
# the one that ends deeper in the path gives the reason.
# fmt: off
TABLE: dict[str, dict[str, dict[str, str]]] = {
    "protected": {
        "git": {
            "Git runs the hooks and the configured commands kept here, and trusts its data.":
                ".git/**",
        },
        "git-settings": {
            "Git settings can name commands that git then runs.":
                ".gitconfig .config/git/** $XDG_CONFIG_HOME/git/** /etc/gitconfig",
            "Decides where git fetches submodules or large files from.":
                ".gitmodules .lfsconfig",
        },
        "agent": {
            "Coding agents take this file as instructions.":
                "AGENTS.md AGENTS.override.md CLAUDE.md CLAUDE.local.md GEMINI.md QWEN.md CRUSH.md"
                " REASONIX.md WARP.md replit.md .hermes.md .cursorrules .windsurfrules .goosehints"
                " .augment-guidelines .rules .roomodes .github/copilot-instructions.md"
                " .github/{instructions,prompts,skills}/**",
            "Agents start the MCP servers that are listed here.":
                ".mcp.json .github/mcp.json .ai/mcp/mcp.json",
            "Holds the hooks, permissions and instructions of Claude Code.":
                ".claude/** .claude.json $CLAUDE_CONFIG_DIR/** /etc/claude-code/**",
            "Holds the sandbox settings, hooks and command rules of Codex.":
                ".codex/** $CODEX_HOME/** /etc/codex/**",
            "Holds the hooks, tools and policies of Gemini CLI.":
                ".gemini/** /etc/gemini-cli/**",
            "Holds the hooks, custom agents and settings of Copilot.":
                ".github/{agents,hooks,copilot}/** .copilot/** $COPILOT_HOME/**"
                " /etc/github-copilot/**",
            "Holds the hooks, rules and permissions of Cursor.":
                ".cursor/** /etc/cursor/**",
            "Skills, rules and hooks that several agents load or are generated from.":
                ".agents/** .rulesync/**",
            "An agent that installs this plugin runs what is declared here.":
                ".claude-plugin/** .codex-plugin/** hooks/hooks.json",
            "Holds the settings, commands or instructions of a coding agent.":
                ".aiassistant/** .aider.conf.yml .amazonq/** .amp/** .antigravity/** .augment/**"
                " .cline/** .clinerules/** .coderabbit.{yaml,yml} .continue/** {,.}crush.json"
                " .deepagents/** .devin/** .factory/** .gitlab/duo/** .goose/** .grok/**"
                " .hermes/** .junie/** .kilo/** .kilocode/** kilo.{json,jsonc} .kimi-code/**"
                " .kiro/** .opencode/** opencode.{json,jsonc} .openhands/** .pi/** .qwen/**"
                " .reasonix/** reasonix.toml .replit .roo/** .rovodev/** .trae/** .vibe/**"
                " .warp/** .windsurf/** ~/Documents/Cline/**"
                " $XDG_CONFIG_HOME/{opencode,amp,goose,kilo,devin}/**",
            "Decides which files an agent may see.":
                ".{ai,augment,cline,codeium,cursor,devin,gemini,goose,kilocode,kiro,qwen}ignore"
                " .{roo,vibe,windsurf}ignore",
        },
        "ci": {
            "CI runs this, often with the repository's secrets.":
                ".github/{workflows,actions}/** action.{yml,yaml} *.gitlab-ci.{yml,yaml}"
                " .gitea/workflows/** .forgejo/workflows/** .circleci/** .buildkite/**"
                " {azure-pipelines,buildkite}.{yml,yaml} bitbucket-pipelines.yml Jenkinsfile"
                " Jenkinsfile{.,-,_}* .travis.yml {,.}appveyor.yml .cirrus.yml .drone.yml"
                " .woodpecker.{yml,yaml} .woodpecker/** cloudbuild.{yaml,yml,json} codemagic.yaml"
                " bitrise.yml buildspec.{yml,yaml} .semaphore/** .teamcity/** .tekton/**",
            "A hosted service builds, deploys or releases by this file.":
                ".readthedocs.{yaml,yml} vercel.json netlify.toml .goreleaser.{yml,yaml}",
            "Decides who must review a change, or what merges without review.":
                "CODEOWNERS .mergify.yml .github/mergify.yml .mergify/**",
            "A bot fetches and may merge updates from the sources named here.":
                ".github/dependabot.{yml,yaml} renovate.{json,json5} .renovaterc*",
        },
        "hook-manager": {
            "Its commands run at the next commit, checkout or push.":
                ".githooks/** .git-hooks/** .husky/** .cargo-husky/** prek.toml hk.pkl"
                " .pre-commit-config.{yaml,yml} {,.}lefthook{,-local}.{yml,yaml,json,jsonc,toml}"
                " .config/lefthook* .lefthook/** .lefthook-local/** .lintstagedrc*"
                " lint-staged.config.* .overcommit.yml .simple-git-hooks.*"
                " $XDG_CONFIG_HOME/husky/init.sh $XDG_CACHE_HOME/pre-commit/**",
            "Defines hooks that other repositories install from this one.":
                ".pre-commit-hooks.yaml",
        },
        "editor": {
            "An editor runs the tasks, tools or code named here when it opens.":
                ".vscode/** *.code-workspace .idea/** .zed/** .helix/** .exrc .nvimrc .nvim.lua"
                " .lazy.lua .dir-locals.el pyrightconfig.json ~/.vimrc ~/.vim/** ~/.emacs"
                " ~/.emacs.d/** $XDG_CONFIG_HOME/{Code/User,nvim,zed}/**",
            "Its commands run when the development environment starts, some on the host.":
                ".devcontainer/** .devcontainer.json .gitpod.yml",
            "A debugger runs these commands when it starts.":
                ".gdbinit .lldbinit .pdbrc",
        },
        "shell": {
            "A shell runs this when it starts or ends.":
                ".profile .bashrc .bash_{profile,login,aliases,logout}"
                " .z{shrc,shenv,profile,login,logout} $ZDOTDIR/*.zwc ~/.oh-my-zsh/custom/**"
                " ~/.tmux.conf $XDG_CONFIG_HOME/{fish,nushell,powershell}/** /etc/profile"
                " /etc/profile.d/**",
            "direnv or mise runs this on entering the folder, or trusts what it lists.":
                ".envrc {,.}mise.toml {,.}mise.*.toml .mise/** mise/config*.toml mise/conf.d/**"
                " .config/mise*.toml .config/mise/** $XDG_CONFIG_HOME/{direnv,mise}/**"
                " $XDG_DATA_HOME/direnv/allow/**",
            "Many tools load these variables, which can redirect loaders, proxies and APIs.":
                ".env .env.*",
            "Can name a helper command that a tool runs, or who may log in.":
                ".ripgreprc .aws/** ~/.ssh/{config,authorized_keys,rc} ~/.kube/config"
                " ~/.docker/config.json $XDG_CONFIG_HOME/gh/config.yml",
            "A program here can take the place of any command.":
                "~/bin/* ~/.local/bin/* ~/.cargo/bin/* ~/.cargo/env*",
            "The system runs this at login or on a schedule.":
                "$XDG_CONFIG_HOME/{systemd/user,autostart,environment.d}/**"
                " ~/Library/LaunchAgents/** /etc/crontab /var/spool/cron/**"
                " /etc/cron.{d,hourly,daily,weekly,monthly}/**",
        },
        "package-manager": {
            "Decides where packages come from, or what runs while they install.":
                ".npmrc .yarnrc .yarnrc.yml .yarn/** .pnp.cjs .pnp.loader.mjs"
                " .pnpmfile.{cjs,js,mjs} pnpm-workspace.yaml {,.}bunfig.toml nuget.config"
                " .bundle/config uv.toml pdm.toml pip.conf .pypirc .condarc",
            "Decides which build tool is fetched, or what it wraps every build in.":
                ".cargo/{config,config.toml} .bazelrc .bazelversion .bazeliskrc .mvn/**"
                " {gradle,maven}-wrapper.properties ~/.gradle/init.d/** ~/.m2/settings.xml"
                " $XDG_CONFIG_HOME/go/env",
        },
        "python-startup": {
            "Python runs or obeys this at every start.":
                "{site,dist}-packages/*.{pth,start} pyvenv.cfg {site,user}customize/**"
                " {site,user}customize.{py,pyc,pyd,so} {site,user}customize.*.{pyc,pyd,so}",
            "IPython or Jupyter runs this when it starts.":
                "~/.ipython/profile_*/startup/** ~/.jupyter/**",
        },
        "fsguard": {
            "Holds the rules that fsguard enforces.":
                ".fsguard.toml .fsguard.local.toml $XDG_CONFIG_HOME/fsguard/** /etc/fsguard/**",
            "Holds fsguard's approvals, snapshots and log.":
                "$XDG_STATE_HOME/fsguard/**",
            "This is fsguard's own installed code.":
                "{site,dist}-packages/fsguard/** {,.}venv/bin/fsguard",
        },
    },
    "notable": {
        "git-settings": {
            "Can hide files or diffs from review, or select a configured driver.":
                ".gitignore .gitattributes",
        },
        "manifest": {
            "Names dependencies, or scripts that run on install.":
                "package.json deno.{json,jsonc} Cargo.toml go.mod pom.xml Gemfile *.gemspec"
                " composer.json pyproject.toml setup.py setup.cfg requirements*.txt Pipfile"
                " pixi.toml",
            "Pins the source and content of each dependency.":
                "package-lock.json pnpm-lock.yaml go.sum bun.lockb"
                " {yarn,Cargo,uv,poetry,Gemfile,composer,Pipfile,pdm,pixi,bun,deno,flake}.lock",
            "Selects a toolchain or describes a development shell.":
                ".tool-versions .nvmrc .python-version rust-toolchain.toml"
                " {flake,shell,devenv}.nix devbox.json",
        },
        "build": {
            "Runs when somebody builds the project or starts one of its tasks.":
                "Makefile GNUmakefile *.mk CMakeLists.txt *.cmake justfile Taskfile.{yml,yaml}"
                " Rakefile Makefile.toml build.rs BUILD WORKSPACE *.bazel *.bzl"
                " {build,settings}.gradle{,.kts} gradle.properties gradlew mvnw gradle-wrapper.jar"
                " *.{csproj,fsproj,vbproj,vcxproj,proj,props,targets} .run/*.run.xml mise/tasks/**",
            "Configuration that is itself code, loaded by a linter, bundler or test runner.":
                "{eslint,prettier,vite,vitest,jest,webpack,babel}.config.* .eslintrc.{js,cjs}",
            "Runs, or decides what runs, when somebody starts the tests.":
                "conftest.py tox.ini tox.toml noxfile.py pytest.ini hatch.toml",
            "Builds or starts containers, which can mount the host's files.":
                "Dockerfile Dockerfile.* Containerfile {docker-,}compose.{yml,yaml}",
            "Python may run this cached code in place of its source.":
                "__pycache__/*.pyc",
            "Part of a virtual environment's commands.":
                "{,.}venv/{bin,Scripts}/**",
        },
        "dependency": {
            "Installed code, which runs when the project uses it.":
                "node_modules/** {site,dist}-packages/** ~/.cargo/{registry,git}/**",
        },
    },
}
# fmt: on

# Where a variable is unset. A default stays protected when the variable is set, since another
# program of the same user may run without it.
DEFAULT_FOLDERS = {
    "XDG_CONFIG_HOME": "/.config",
    "XDG_DATA_HOME": "/.local/share",
    "XDG_STATE_HOME": "/.local/state",
    "XDG_CACHE_HOME": "/.cache",
    "ZDOTDIR": "",
}

# Checkouts that agents keep inside their own folders. Judging starts afresh below them.
WORKTREES = ".{claude,codex,cursor,gemini}/worktrees/* ${CLAUDE_CONFIG_DIR,CODEX_HOME}/worktrees/*"

# Tools look for these wherever they work, so they stay protected inside installed dependencies.
# The rest is read only at the top of a project, which an installed package is not.
LIVE_IN_DEPENDENCIES = ("git", "agent", "python-startup", "fsguard")

# No tool loads `.env.example` and its like: people copy them.
TEMPLATE_ENDINGS = (".example", ".sample", ".template", ".tmpl", ".tpl", ".dist", ".d.ts")
