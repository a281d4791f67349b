#include <algorithm>

#include "authoring/command_reference.h"
#include "core/text.h"

namespace rowlift {
namespace {

// The choices of an option with spaces between them, or nothing if it takes any value.
std::string choices_of(const CommandInfo::Option& option) {
  std::string choices = option.value.find('|') == std::string::npos ? "" : option.value;
  std::ranges::replace(choices, '|', ' ');
  return choices;
}

// Inner commands come first, since the first pattern that matches wins.
std::string bash_cases(const CommandInfo& command, const std::string& path) {
  std::string cases;
  std::string words;
  std::string flags = "--help";
  for (const CommandInfo& inner : command.commands) {
    cases += bash_cases(inner, path + inner.name + " ");
    words += inner.name + " ";
  }
  for (const CommandInfo::Option& option : command.options) {
    if (option.flag.empty()) {
      words += choices_of(option);
      continue;
    }
    flags += " --" + option.flag;
    if (choices_of(option).empty()) continue;
    cases += "    '" + path + "'*'--" + option.flag + " ') words='" + choices_of(option) + "' ;;\n";
  }
  return cases + "    '" + path + "'*) words='" + words + "' flags='" + flags + "' ;;\n";
}

std::string bash_completion(const CommandInfo& program) {
  return R"script(_rowlift() {
  local word=${COMP_WORDS[COMP_CWORD]} before='' words='' flags='' at
  for ((at = 1; at < COMP_CWORD; at++)); do before+="${COMP_WORDS[at]} "; done
  case $before in
)script" +
         bash_cases(program, "") +
         R"script(  esac
  [[ $word == -* ]] && words=$flags
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}
complete -o default -F _rowlift rowlift
)script";
}

std::string fish_lines(const CommandInfo& command, const std::string& condition) {
  const auto described = [](std::string help) {
    std::erase_if(help, [](char letter) { return letter == '\'' || letter == '\\'; });
    return " -d '" + help + "'\n";
  };
  const std::string start = "complete -c rowlift -n '" + condition;
  const std::string names =
      join(command.commands, " ", [](const auto& inner) { return inner.name; });
  std::string lines;
  for (const CommandInfo& inner : command.commands) {
    lines += start + "; and not __fish_seen_subcommand_from " + names + "' -f -a " + inner.name +
             described(inner.help) + fish_lines(inner, "__fish_seen_subcommand_from " + inner.name);
  }
  for (const CommandInfo::Option& option : command.options) {
    const std::string choices = choices_of(option);
    if (option.flag.empty() && choices.empty()) continue;
    lines += start + "'" + (option.flag.empty() ? "" : " -l " + option.flag) +
             (option.flag.empty() || option.value.empty() ? "" : " -r") +
             (choices.empty() ? "" : " -f -a '" + choices + "'") + described(option.help);
  }
  return lines;
}

}  // namespace

std::string completion_script(const CommandInfo& program, const std::string& shell) {
  if (shell == "fish") return fish_lines(program, "true");
  return (shell == "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : "") +
         bash_completion(program);
}

}  // namespace rowlift
