// Captures a process through Microsoft's own client: SOCKET, then a file for each kind of request.
using System;
using System.Collections.Generic;
using System.Diagnostics.Tracing;
using System.IO;
using System.Reflection;
using System.Threading;
using Microsoft.Diagnostics.NETCore.Client;

static class Client
{
    // Its public constructor takes a process id and would look for a runtime's socket.
    static DiagnosticsClient Connect(string path)
    {
        const BindingFlags any = BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Static | BindingFlags.Instance;
        Type type = typeof(DiagnosticsClient).Assembly.GetType("Microsoft.Diagnostics.NETCore.Client.IpcEndpointConfig");
        object config = type.GetMethod("Parse", any).Invoke(null, [path + ",connect"]);
        return (DiagnosticsClient)typeof(DiagnosticsClient).GetConstructor(any, [type]).Invoke([config]);
    }

    static void Save(EventPipeSession session, string path)
    {
        using (session)
        using (FileStream file = File.Create(path))
        {
            var copy = session.EventStream.CopyToAsync(file);
            while (file.Position < 12000 && !copy.IsCompleted)
                Thread.Sleep(10);
            session.Stop();
            copy.Wait();
        }
    }

    static void Main(string[] arguments)
    {
        DiagnosticsClient client = Connect(arguments[0]);
        EventPipeProvider[] providers = [
            new("Microsoft-DotNETCore-SampleProfiler", EventLevel.Informational),
            new("preprof", EventLevel.Verbose, 0, new Dictionary<string, string> { ["rate"] = "4321", ["mode"] = "wall" }),
        ];

        Save(client.StartEventPipeSession(providers, requestRundown: true), arguments[1]);
        Save(client.StartEventPipeSession(providers, requestRundown: false), arguments[2]);
        Save(client.StartEventPipeSession(new EventPipeSessionConfiguration(providers, 8, 0x10L, true)), arguments[3]);
        try
        {
            client.GetProcessEnvironment();
        }
        catch (UnsupportedCommandException)
        {
            Console.WriteLine("unsupported");
        }
    }
}
