using System;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Text.RegularExpressions;

namespace Reprise
{
    /// <summary>A game's program, run as a child process. It saves and quits if this process ends.</summary>
    public sealed class Node : IDisposable
    {
        const int QuitWait = 30000;

        public readonly Process Process;
        readonly string dir;
        volatile string lastLine;

        /// <summary>Gets each line that the game logs, on another thread.</summary>
        public event Action<string> Logged;

        public Node(string program, string dir, params string[] flags)
        {
            this.dir = dir;
            var arguments = new[] { "run", "--dir", dir, "--exit-with-parent" }.Concat(flags).Select(Quote);
            Process = Process.Start(new ProcessStartInfo(program, string.Join(" ", arguments))
            {
                UseShellExecute = false, CreateNoWindow = true, RedirectStandardError = true, RedirectStandardInput = true,
            });
            Process.ErrorDataReceived += (_, line) =>
            {
                if (string.IsNullOrEmpty(line.Data)) return;
                lastLine = line.Data;
                Logged?.Invoke(line.Data);
            };
            Process.BeginErrorReadLine();
        }

        static string Quote(string argument) => "\"" + Regex.Replace(Regex.Replace(argument, @"(\\*)""", @"$1$1\"""), @"(\\+)\z", "$1$1") + "\"";

        /// <summary>Returns the URL of the node that runs in the data folder, for Options.Locate. It throws until there is one.</summary>
        public string Locate()
        {
            if (Process.HasExited) throw new IOException($"the game has exited with the code {Process.ExitCode}: {lastLine}");
            using (var file = new StreamReader(new FileStream(Path.Combine(dir, "node.json"), FileMode.Open, FileAccess.Read, FileShare.ReadWrite | FileShare.Delete)))
            {
                return (string)Json.Read(file.ReadToEnd())["url"];
            }
        }

        /// <summary>Has the game save and quit, and waits for that. One that does not is killed, and is recovered at its next start.</summary>
        public void Dispose()
        {
            using (var client = new Client(new Options { Locate = Locate }))
            {
                client.Quit();
                for (var waited = Stopwatch.StartNew(); !Process.WaitForExit(5); client.Poll())
                {
                    if (waited.ElapsedMilliseconds > QuitWait) Process.Kill();
                }
            }
        }
    }
}
