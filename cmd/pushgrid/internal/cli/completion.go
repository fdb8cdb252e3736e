package cli

import "fmt"

// Each script has the shell run pushgrid with COMP_LINE set, which kongplete answers.
var completionScripts = map[string]string{
	"bash": "complete -C pushgrid pushgrid",
	"zsh":  "autoload -U +X bashcompinit && bashcompinit\ncomplete -C pushgrid pushgrid",
	"fish": "complete -f -c pushgrid -a '(env COMP_LINE=(commandline -cp) pushgrid)'",
}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (c *completionCommand) Run(s *session) error {
	_, err := fmt.Fprintln(s.Out, completionScripts[c.Shell])
	return err
}
