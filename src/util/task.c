#include "util/task.h"

#include "util/deadline.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

struct tasks {
    struct loop *loop;
    struct watch ended; /* a pipe that carries the address of each task that has ended */
    int writer;
    GQueue running;
};

struct task {
    GList link;
    void (*work)(void *data);
    void (*done)(void *data);
    void *data;
    int writer;
    GThread *thread;
};

static void *run(void *data)
{
    const struct task *task = data;

    task->work(task->data);
    if (TEMP_FAILURE_RETRY(write(task->writer, &data, sizeof(data))) < 0)
        g_error("cannot end a task: %s", g_strerror(errno));
    return NULL;
}

static void on_ended(void *data)
{
    struct tasks *tasks = data;
    struct task *task = NULL;

    if (read(tasks->ended.fd, &task, sizeof(void *)) != sizeof(void *))
        return;
    g_queue_unlink(&tasks->running, &task->link);
    g_clear_pointer(&task->thread, g_thread_unref);
    task->done(task->data);
    g_free(task);
}

struct tasks *tasks_new(struct loop *loop)
{
    struct tasks *tasks = g_new(struct tasks, 1);
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        g_error("cannot make a pipe: %s", g_strerror(errno));
    *tasks = (struct tasks){ loop, { ends[0], on_ended, tasks }, ends[1] };
    loop_watch(loop, &tasks->ended);
    return tasks;
}

void tasks_free(struct tasks *tasks)
{
    loop_unwatch(tasks->loop, &tasks->ended);
    close(tasks->ended.fd);
    close(tasks->writer);
    g_free(tasks);
}

void task_start(struct tasks *tasks, void (*work)(void *data), void (*done)(void *data), void *data)
{
    struct task *task = g_new(struct task, 1);
    sigset_t all, before;

    *task = (struct task){ { task }, work, done, data, tasks->writer };
    g_queue_push_tail_link(&tasks->running, &task->link);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    task->thread = g_thread_try_new("hwperf-task", run, task, NULL);
    /* At the limit of processes, waiting is better than never doing it. */
    if (!task->thread)
        run(task);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

bool tasks_finish(struct tasks *tasks, uint64_t deadline)
{
    while (tasks->running.length && readable_by(tasks->ended.fd, deadline))
        on_ended(tasks);
    return !tasks->running.length;
}
