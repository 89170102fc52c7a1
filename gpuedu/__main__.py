"""`python -m gpuedu` is the `gpuedu` command."""

from gpuedu.cli import app

if __name__ == "__main__":
    app(prog_name="gpuedu")
