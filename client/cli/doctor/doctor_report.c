#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/cli/base/json.h"
#include "client/cli/doctor/doctor.h"

static const char *const verdict_names[] = {"ok", "warning", "failed"};

Finding finding_of(const char *check, Verdict verdict, const char *format, ...)
{
    Finding finding = {.check = check, .verdict = verdict};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding.found, sizeof finding.found, format, arguments);
    va_end(arguments);
    return finding;
}

void finding_fix(Finding *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding->fix, sizeof finding->fix, format, arguments);
    va_end(arguments);
}

static void print_line(const char *verdict, const char *label, const char *text)
{
    char escaped[2048];
    text_escape(escaped, sizeof escaped, text_of(text));
    printf("%-8s %-8s %s\n", verdict, label, escaped);
}

static void print_json(const Finding *finding, bool is_first)
{
    printf("%s{\"check\": \"%s\", \"verdict\": \"%s\", \"found\": ",
           is_first ? "{\"checks\": [" : ", ", finding->check, verdict_names[finding->verdict]);
    json_print_string(stdout, text_of(finding->found));
    if (finding->fix[0]) {
        fputs(", \"fix\": ", stdout);
        json_print_string(stdout, text_of(finding->fix));
    }
    putchar('}');
}

void report_add(Report *report, const Finding *finding)
{
    if (report->as_json) {
        print_json(finding, report->count == 0);
    } else {
        print_line(verdict_names[finding->verdict], finding->check, finding->found);
        if (finding->fix[0])
            print_line("", "fix:", finding->fix);
    }
    fflush(stdout);
    report->count++;
    report->failures += finding->verdict == VERDICT_FAILED;
}

void report_end(const Report *report)
{
    if (report->as_json)
        printf("], \"ok\": %s}\n", report->failures ? "false" : "true");
}

bool examine_apart(Finding (*examine)(const void *subject), const void *subject, int seconds,
                   Finding *finding)
{
    int ends[2];
    if (pipe(ends) < 0)
        return false;
    Finding answer;
    pid_t child = fork();
    if (child == 0) {
        dup2(STDERR_FILENO, STDOUT_FILENO); /* a driver may print */
        answer = examine(subject);
        _exit(write(ends[1], &answer, sizeof answer) < 0);
    }
    close(ends[1]);
    struct pollfd reader = {ends[0], POLLIN, 0};
    bool has_answer = poll(&reader, 1, seconds * 1000) > 0 &&
                      read(ends[0], &answer, sizeof answer) == (ssize_t)sizeof answer;
    close(ends[0]);
    if (child > 0) {
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    if (has_answer)
        *finding = answer;
    return has_answer;
}
