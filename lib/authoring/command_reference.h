#pragma once

#include <string>
#include <vector>

namespace rowlift {

// The command line as its parser knows it, so that the man page and the completions cannot drift.
struct CommandInfo {
  struct Option {
    std::string flag;   // Without its dashes. Empty for a positional argument.
    std::string value;  // What it takes, if anything: "PATH", or choices between bars.
    std::string help;
  };

  std::string name;
  std::string help;
  std::string examples;  // A command on each line.
  std::vector<Option> options;
  std::vector<CommandInfo> commands;
};

std::string man_page(const CommandInfo& program, const std::string& version);

// `shell` is bash, zsh or fish.
std::string completion_script(const CommandInfo& program, const std::string& shell);

}  // namespace rowlift
